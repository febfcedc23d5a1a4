import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveAction;

/** ForkJoinPool in the workload "fib". */
final class ForkJoinContenders {
    static {
        Driver.register("fib", "jdk-forkjoin", ForkJoinContenders::fib);
    }

    /** An action with a field, since a RecursiveTask would box each result. */
    @SuppressWarnings("serial")
    private static final class Fib extends RecursiveAction {
        private final int n;
        private long result;

        Fib(int n) {
            this.n = n;
        }

        @Override
        protected void compute() {
            result = of(n);
        }

        private static long of(int n) {
            if (n < 2)
                return n;
            Fib left = new Fib(n - 1);
            left.fork();
            long right = of(n - 2);
            left.join();
            return left.result + right;
        }
    }

    private static void fib() throws Exception {
        ForkJoinPool pool = new ForkJoinPool(Driver.param("workers"));
        Driver.trials(trial -> {
            Fib root = new Fib(Driver.param("depth"));
            trial.time(1, () -> pool.submit(root).get());
            return root.result;
        });
    }
}
