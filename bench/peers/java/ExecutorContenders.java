import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;
import java.util.concurrent.RecursiveAction;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/** ThreadPoolExecutor and ForkJoinPool in the workloads of bench/workloads/pool.c. */
final class ExecutorContenders {
    static {
        enter("jdk-threadpool", ExecutorContenders::threadPool);
        enter("jdk-forkjoin", ExecutorContenders::forkJoinPool);
        Driver.register("nested", "jdk-threadpool", () -> nestedByExecute(threadPool()));
        Driver.register("nested", "jdk-forkjoin", () -> nestedByFork(forkJoinPool()));
        Driver.register("nested", "jdk-forkjoin-lifo",
                () -> nestedByFork(new ForkJoinPool(Driver.param("workers"))));
    }

    private static void enter(String name, Supplier<ExecutorService> pools) {
        Driver.register("execute", name, () -> execute(pools.get()));
        Driver.register("submit", name, () -> submit(pools.get()));
        Driver.register("paced", name, () -> paced(pools.get()));
        Driver.register("lifecycle", name, () -> lifecycle(pools));
    }

    /** Bounded; a producer waits while the queue is full. */
    private static ExecutorService threadPool() {
        int workers = Driver.param("workers");
        return new ThreadPoolExecutor(workers, workers, 0, TimeUnit.SECONDS,
                new ArrayBlockingQueue<>(Driver.param("capacity")), (task, pool) -> {
                    try {
                        pool.getQueue().put(task);
                    } catch (InterruptedException interrupt) {
                        throw new RejectedExecutionException(interrupt);
                    }
                });
    }

    /** Unbounded, and first in, first out, as is advised for tasks that are never joined. */
    private static ForkJoinPool forkJoinPool() {
        return new ForkJoinPool(Driver.param("workers"),
                ForkJoinPool.defaultForkJoinWorkerThreadFactory, null, true);
    }

    /** Cells in the middle of each thread's tally, whose ends are padding. */
    private static final int COUNT = 16, SUM = 17, COMPUTED = 18, TALLY_LENGTH = 35;
    private static final List<AtomicLongArray> tallies = new CopyOnWriteArrayList<>();
    private static final ThreadLocal<AtomicLongArray> ownTally = ThreadLocal.withInitial(() -> {
        var tally = new AtomicLongArray(TALLY_LENGTH);
        tallies.add(tally);
        return tally;
    });

    private static long stepsFor(String duration) {
        return Driver.longParam(duration) * Driver.param("steps_per_us") / 1000;
    }

    /** Does a task's work and counts it. */
    private static void work(int number, long steps) {
        long state = steps;
        for (long i = 0; i < steps; i++)
            state = (state ^ state >>> 29) * 0x2545F4914F6CDD1DL;
        var own = ownTally.get();
        own.setPlain(COMPUTED, state);
        own.setPlain(SUM, own.getPlain(SUM) + number);
        own.setRelease(COUNT, own.getPlain(COUNT) + 1);
    }

    private static void sleepUntil(long deadline) {
        for (long left; (left = deadline - System.nanoTime()) > 0;)
            LockSupport.parkNanos(left);
    }

    /** Times the producer and the tasks that it hands over, and returns their sum. */
    private static long timeAll(Driver.Trial trial, int size, Driver.Work producer)
            throws Exception {
        trial.time(size, () -> {
            long started = System.nanoTime();
            producer.run();
            // Looks as seldom as tally_await() does in C.
            for (long done; (done = tallies.stream().mapToLong(t -> t.get(COUNT)).sum()) < size;) {
                double share = Math.min((size - done) / (done + 1.0), 1) / 4;
                long elapsed = System.nanoTime() - started;
                LockSupport.parkNanos((long) (elapsed * Math.max(share, 1.0 / 256)));
            }
        });
        tallies.forEach(tally -> tally.set(COUNT, 0));
        return tallies.stream().mapToLong(tally -> tally.getAndSet(SUM, 0)).sum();
    }

    /** Constants, read on first use, so that the JIT compiler folds them into the tasks. */
    private static final class Plain {
        static final long STEPS = stepsFor("task_ns"), SLEEP = Driver.longParam("sleep_ns");
    }

    private static void produce(ExecutorService pool, int first, int last, int stride) {
        for (int i = first; i <= last; i += stride) {
            int number = i;
            pool.execute(() -> {
                if (Plain.SLEEP > 0)
                    sleepUntil(System.nanoTime() + Plain.SLEEP);
                work(number, Plain.STEPS);
            });
        }
    }

    private static void execute(ExecutorService pool) throws Exception {
        int size = Driver.param("n"), producers = Driver.param("producers");
        var startingLine = new Phaser(producers);
        Driver.trials(trial -> {
            var others = new Thread[producers - 1];
            Arrays.setAll(others, i -> Thread.ofPlatform().start(() -> {
                startingLine.arriveAndAwaitAdvance();
                produce(pool, i + 2, size, producers);
            }));
            return timeAll(trial, size, () -> {
                startingLine.arriveAndAwaitAdvance();
                produce(pool, 1, size, producers);
                for (Thread other : others)
                    other.join();
            });
        });
    }

    private static final class Chains {
        static final int SIZE = Driver.param("n"), COUNT = Driver.param("chains");
        static final int FANOUT = Driver.param("fanout");
        static final long STEPS = stepsFor("task_ns");
    }

    private static void runNested(int number, IntConsumer handOver) {
        int first = (number - 1) * Chains.FANOUT + Chains.COUNT + 1;
        for (int i = 0; i < Chains.FANOUT; i++)
            if (first + i <= Chains.SIZE)
                handOver.accept(first + i);
        work(number, Chains.STEPS);
    }

    private static void nestedByExecute(ExecutorService pool) throws Exception {
        nested(new IntConsumer() {
            @Override
            public void accept(int number) {
                pool.execute(() -> runNested(number, this));
            }
        });
    }

    /** One object for each task, pushed straight onto the worker's own deque. */
    private static final class Forked extends RecursiveAction {
        private final int number;

        Forked(int number) {
            this.number = number;
        }

        @Override
        protected void compute() {
            runNested(number, next -> new Forked(next).fork());
        }
    }

    private static void nestedByFork(ForkJoinPool pool) throws Exception {
        nested(number -> pool.execute(new Forked(number)));
    }

    private static void nested(IntConsumer start) throws Exception {
        Driver.trials(trial -> timeAll(trial, Chains.SIZE, () -> {
            for (int number = 1; number <= Math.min(Chains.COUNT, Chains.SIZE); number++)
                start.accept(number);
        }));
    }

    private static long echoAll(ExecutorService pool, int size, Future<?>[] window)
            throws Exception {
        long sum = 0;
        for (int next = 1; next <= size;) {
            int used = 0;
            while (used < window.length && next <= size) {
                int number = next++;
                window[used++] = pool.submit(() -> number);
            }
            for (int slot = 0; slot < used; slot++)
                sum += (Integer) window[slot].get();
        }
        return sum;
    }

    private static void submit(ExecutorService pool) throws Exception {
        int size = Driver.param("n");
        var window = new Future<?>[Driver.param("window")];
        Driver.trials(trial -> {
            var sum = new AtomicLong();
            trial.time(size, () -> sum.set(echoAll(pool, size, window)));
            return sum.get();
        });
    }

    private static long[] planArrivals() {
        int load = Driver.param("load"), burst = Driver.param("burst");
        double work = Driver.longParam("task_ns");
        if (Driver.param("long_every") > 0)
            work += (Driver.longParam("long_ns") - work) / Driver.param("long_every");
        double meanGap = work * 100 / (load * Driver.param("workers"));
        long[] due = new long[Driver.param("n")];
        long time = 0, random = 1;
        for (int i = 0; i < due.length; i++) {
            random = random * 6364136223846793005L + 1442695040888963407L;
            if (load > 0)
                time -= (long) (meanGap * Math.log(((random >>> 11) + 1) * 0x1p-53));
            else if (i % burst == 0)
                time += Driver.longParam("gap_ns");
            due[i] = time;
        }
        return due;
    }

    private static void paced(ExecutorService pool) throws Exception {
        int size = Driver.param("n"), longEvery = Driver.param("long_every");
        long shortSteps = stepsFor("task_ns"), longSteps = stepsFor("long_ns");
        long[] arrivals = planArrivals(), delays = new long[size];
        Driver.trials(trial -> {
            long sum = timeAll(trial, size, () -> {
                long started = System.nanoTime();
                for (int i = 0; i < size; i++) {
                    int number = i + 1;
                    long due = started + arrivals[i];
                    long steps = longEvery > 0 && number % longEvery == 0 ? longSteps : shortSteps;
                    sleepUntil(due);
                    pool.execute(() -> {
                        delays[number - 1] = System.nanoTime() - due;
                        work(number, steps);
                    });
                }
            });
            Arrays.sort(delays);
            trial.report("p50", delays[size / 2]);
            trial.report("p99", delays[(int) (size * 99L / 100)]);
            trial.report("p99.9", delays[(int) (size * 999L / 1000)]);
            return sum;
        });
    }

    private static void lifecycle(Supplier<ExecutorService> pools) throws Exception {
        int size = Driver.param("n"), workers = Driver.param("workers");
        Driver.trials(trial -> {
            var sum = new AtomicLong();
            trial.time(size, () -> {
                for (int i = 1; i <= size; i++) {
                    int number = i;
                    try (var pool = pools.get()) {
                        for (int task = 0; task < workers; task++)
                            pool.execute(() -> sum.addAndGet(number));
                    }
                }
            });
            return sum.get() / workers;
        });
    }
}
