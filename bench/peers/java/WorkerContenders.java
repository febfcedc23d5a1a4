import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveAction;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongUnaryOperator;

/** ForkJoinPool in the workloads of bench/scenarios/worker.c. */
final class WorkerContenders {
    static {
        Driver.register("worker-submit", "jdk-forkjoin", () -> inRounds(WorkerContenders::forkOne));
        Driver.register("worker-scope", "jdk-forkjoin", () -> inRounds(WorkerContenders::forkTwo));
    }

    /** Keeps its result in a field, which spares boxing it. */
    private static final class Echo extends RecursiveAction {
        private final long number;
        private long result;

        Echo(long number) {
            this.number = number;
        }

        @Override
        protected void compute() {
            result = number;
        }
    }

    private static long forkOne(long number) {
        var task = new Echo(number);
        task.fork().join();
        return task.result;
    }

    /** Joins the newest first, so that each is on top of the deque. */
    private static long forkTwo(long number) {
        Echo left = new Echo(number + 1), right = new Echo(number + 1);
        left.fork();
        right.fork().join();
        left.join();
        return left.result + right.result;
    }

    private static void inRounds(LongUnaryOperator round) throws Exception {
        int rounds = Driver.param("n");
        var pool = new ForkJoinPool(Driver.param("workers"));
        Driver.trials(trial -> {
            var total = new AtomicLong();
            trial.time(rounds, () -> pool.submit(() -> {
                long sum = 0;
                for (int number = 1; number <= rounds; number++)
                    sum += round.applyAsLong(number);
                total.set(sum);
            }).get());
            return total.get();
        });
    }
}
