import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * The contender's side of fxbench's protocol. See docs/benchmarking.md.
 * It loads every class named *Contenders, whose static block calls register().
 */
final class Driver {
    interface Work {
        void run() throws Exception;
    }

    interface Body {
        /** Returns what the trial computed. */
        long run(Trial trial) throws Exception;
    }

    /** What one trial measured. */
    static final class Trial {
        private long elapsed;
        private long operations;
        private final StringBuilder metrics = new StringBuilder();

        /** Times work that does this many operations. Several calls add up. */
        void time(long count, Work work) throws Exception {
            long start = System.nanoTime();
            work.run();
            elapsed += System.nanoTime() - start;
            operations += count;
        }

        void report(String metric, double value) {
            metrics.append(' ').append(metric).append('=').append(value);
        }
    }

    /** How long the first trial, which fxbench discards, is repeated for the JIT compiler. */
    private static final long WARM_UP_NANOS = 500_000_000;

    private static final Map<String, Work> contenders = new TreeMap<>();
    private static final Map<String, String> params = new HashMap<>();
    private static volatile byte[] garbage;

    static void register(String workload, String name, Work contender) {
        contenders.put(workload + " " + name, contender);
    }

    static int param(String key) {
        return Math.toIntExact(longParam(key));
    }

    static long longParam(String key) {
        if (!params.containsKey(key))
            throw new IllegalArgumentException("the scenario has no parameter " + key);
        return Long.parseLong(params.get(key));
    }

    /**
     * Allocates until the collector has been round the young generation. Until then each new page
     * costs a fault, which a program that has been running for a while no longer pays.
     */
    private static void touchYoungGeneration() {
        for (int collections = 0; collections < 2; collections++)
            for (var canary = new WeakReference<>(new Object()); !canary.refersTo(null);)
                garbage = new byte[4096];
    }

    /** Runs the body once for each trial that fxbench asks for. */
    static void trials(Body body) throws Exception {
        var requests = new BufferedReader(new InputStreamReader(System.in));
        boolean warmUp = params.getOrDefault("cold", "0").equals("0");
        for (; requests.readLine() != null; warmUp = false) {
            if (warmUp)
                touchYoungGeneration();
            long warmAt = System.nanoTime() + WARM_UP_NANOS;
            Trial trial;
            long check;
            do {
                trial = new Trial();
                check = body.run(trial);
            } while (warmUp && System.nanoTime() < warmAt);
            System.out.println("ns=" + trial.elapsed + " ops=" + trial.operations
                    + " check=" + Long.toUnsignedString(check) + trial.metrics);
        }
    }

    public static void main(String[] args) throws Exception {
        // Pools that are still running would otherwise keep a failed process alive.
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        for (String file : new File(System.getProperty("java.class.path")).list())
            if (file.endsWith("Contenders.class"))
                Class.forName(file.replace(".class", ""));
        if (args[0].equals("--list")) {
            contenders.keySet().forEach(System.out::println);
            return;
        }
        for (int i = 2; i < args.length; i++) {
            String[] pair = args[i].split("=", 2);
            params.put(pair[0], pair[1]);
        }
        System.setProperty("jdk.virtualThreadScheduler.parallelism", params.get("workers"));
        contenders.get(args[0] + " " + args[1]).run();
        System.exit(0);
    }
}
