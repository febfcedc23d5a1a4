import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The JDK in the workloads of bench/scenarios/{timer,invoke,then}.c. */
final class ServiceContenders {
    static {
        Driver.register("churn", "jdk-scheduled", ServiceContenders::churn);
        Driver.register("lateness", "jdk-scheduled", ServiceContenders::lateness);
        Driver.register("invoke-all", "jdk-threadpool",
                () -> invokeAll(Executors.newFixedThreadPool(Driver.param("workers"))));
        Driver.register("invoke-all", "jdk-forkjoin",
                () -> invokeAll(new ForkJoinPool(Driver.param("workers"))));
        Driver.register("chain", "jdk-completable", ServiceContenders::chain);
    }

    private static long seed;

    private static ScheduledThreadPoolExecutor scheduler() {
        var pool = new ScheduledThreadPoolExecutor(Driver.param("workers"));
        pool.setRemoveOnCancelPolicy(true);
        return pool;
    }

    private static Future<?> scheduleDistant(ScheduledThreadPoolExecutor pool, boolean scattered) {
        seed = seed * 6364136223846793005L + 1;
        long delay = TimeUnit.HOURS.toNanos(1) + (scattered ? seed >>> 22 : 0);
        return pool.schedule(() -> null, delay, TimeUnit.NANOSECONDS);
    }

    private static long heapBytes() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    private static void churn() throws Exception {
        int n = Driver.param("n");
        boolean scattered = Driver.param("scattered") != 0;
        boolean atOnce = Driver.param("at_once") != 0;
        var timers = new Future<?>[Driver.param("pending")];
        long before = heapBytes();
        var pool = scheduler();
        Arrays.setAll(timers, i -> scheduleDistant(pool, scattered));
        double bytes = (double) (heapBytes() - before) / timers.length;
        int[] oldest = {0};
        Driver.trials(trial -> {
            long[] cancelled = {0};
            trial.time(n, () -> {
                for (int i = 0; i < n; i++) {
                    Future<?> victim = scheduleDistant(pool, scattered);
                    if (!atOnce) {
                        Future<?> newest = victim;
                        victim = timers[oldest[0]];
                        timers[oldest[0]] = newest;
                        oldest[0] = oldest[0] + 1 == timers.length ? 0 : oldest[0] + 1;
                    }
                    cancelled[0] += victim.cancel(false) ? 1 : 0;
                }
            });
            trial.report("timer_bytes", bytes);
            return cancelled[0];
        });
    }

    private static void lateness() throws Exception {
        long delay = TimeUnit.MICROSECONDS.toNanos(Driver.param("delay_us"));
        long[] late = new long[Driver.param("n")];
        var pool = scheduler();
        Driver.trials(trial -> {
            trial.time(late.length, () -> {
                for (int i = 0; i < late.length; i++) {
                    long due = System.nanoTime() + delay;
                    late[i] = pool.schedule(System::nanoTime, delay, TimeUnit.NANOSECONDS).get() - due;
                }
            });
            Arrays.sort(late);
            trial.report("p50", late[late.length / 2]);
            return Arrays.stream(late).filter(time -> time >= 0).count();
        });
    }

    private static void invokeAll(ExecutorService pool) throws Exception {
        int size = Driver.param("size");
        long batches = Math.ceilDiv(Driver.param("n"), size);
        List<Callable<Integer>> tasks = new ArrayList<>();
        for (int i = 0; i < size; i++) {
            Integer number = i;
            tasks.add(() -> number);
        }
        Driver.trials(trial -> {
            long[] sum = {0};
            trial.time(batches * size, () -> {
                for (long i = 0; i < batches; i++)
                    for (Future<Integer> future : pool.invokeAll(tasks))
                        sum[0] += future.get();
            });
            return sum[0];
        });
    }

    private static void chain() throws Exception {
        int length = Driver.param("length");
        long chains = Math.ceilDiv(Driver.param("n"), length);
        Driver.trials(trial -> {
            long[] sum = {0};
            trial.time(chains * length, () -> {
                for (long i = 0; i < chains; i++) {
                    var head = new CompletableFuture<Integer>();
                    var end = head;
                    for (int step = 0; step < length; step++)
                        end = end.thenApply(number -> number + 1);
                    head.complete(0);
                    sum[0] += end.join();
                }
            });
            return sum[0];
        });
    }
}
