// Plays the scripts of compare.py on ThreadPoolExecutor. Each place where libfastexec is documented
// to differ is marked "Ours:", and is done here by hand.
import java.io.*;
import java.lang.reflect.*;
import java.lang.reflect.Proxy;
import java.util.*;
import java.util.concurrent.*;

public class Player {
    static final RejectedExecutionHandler[] POLICIES = {
        new ThreadPoolExecutor.AbortPolicy(), new ThreadPoolExecutor.CallerRunsPolicy(),
        new ThreadPoolExecutor.DiscardPolicy(), new ThreadPoolExecutor.DiscardOldestPolicy()};

    final Object lock = new Object(); // for all that atRest() reads
    final Set<Worker> workers = new HashSet<>();
    int untaken; // tasks offered to the queue that nobody has come away with
    final List<Task> tasks = new ArrayList<>();
    final Map<Runnable, Task> byEntry = new HashMap<>();
    final ThreadPoolExecutor pool;
    RejectedExecutionHandler policy;

    class Worker extends Thread {
        boolean idle;
        Task task;

        Worker(Runnable body) {
            super(body);
        }

        @Override public void start() {
            synchronized (lock) { workers.add(this); }
            super.start();
        }

        @Override public void run() {
            super.run();
            synchronized (lock) { workers.remove(this); }
        }

        @Override public void interrupt() {
            synchronized (lock) {
                idle = false;
                super.interrupt();
            }
        }

        boolean atRest() {
            boolean parked = getState() == State.WAITING || getState() == State.TIMED_WAITING;
            return task != null || (idle && parked && untaken == 0);
        }
    }

    class Task implements Runnable {
        final int id = tasks.size();
        final Semaphore gate = new Semaphore(0);
        volatile char body = '.';
        boolean fails;
        FutureTask<Void> future;
        Worker worker;

        @Override public void run() {
            if (Thread.currentThread() instanceof Worker self) {
                synchronized (lock) {
                    worker = self;
                    self.task = this;
                    body = 'r';
                }
                gate.acquireUninterruptibly();
                body = self.isInterrupted() ? 'i' : 'd';
            } else {
                body = 'c';
            }
            if (fails)
                throw new IllegalStateException();
        }

        void release() {
            synchronized (lock) { worker.task = null; }
            gate.release();
        }

        char futureLetter() throws InterruptedException {
            if (future == null || !future.isDone())
                return future == null ? '-' : 'p';
            try {
                future.get();
                return 's';
            } catch (ExecutionException | CancellationException e) {
                return future.isCancelled() ? 'x' : 'f';
            }
        }
    }

    Player(int core, int max, int capacity, int policy) {
        BlockingQueue<Runnable> queue = capacity == 0 ? new SynchronousQueue<>()
            : capacity < 0 ? new LinkedBlockingQueue<>() : new ArrayBlockingQueue<>(capacity);
        this.policy = POLICIES[policy];
        pool = new ThreadPoolExecutor(core, max, 1, TimeUnit.HOURS, watched(queue), Worker::new,
                                      this::reject);
    }

    @SuppressWarnings("unchecked")
    BlockingQueue<Runnable> watched(BlockingQueue<Runnable> queue) {
        return (BlockingQueue<Runnable>) Proxy.newProxyInstance(
            null, new Class<?>[] {BlockingQueue.class},
            (proxy, method, args) -> passOn(queue, method, args));
    }

    // Calls the real queue, and notes who waits on it and what it holds.
    Object passOn(BlockingQueue<Runnable> queue, Method method, Object[] args) throws Throwable {
        String name = method.getName();
        boolean timed = name.equals("poll") && args != null;
        boolean waits = name.equals("take") || (timed && (long) args[0] > 1);
        Worker self = waits ? (Worker) Thread.currentThread() : null;
        Object result = null;
        try {
            if (waits)
                synchronized (lock) { self.idle = !self.isInterrupted(); }
            return result = method.invoke(queue, args);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        } finally {
            synchronized (lock) {
                if (waits)
                    self.idle = false;
                untaken += switch (name) {
                    case "offer" -> (boolean) result ? 1 : 0;
                    case "remove" -> (boolean) result ? -1 : 0;
                    case "take", "poll" -> result != null ? -1 : 0;
                    case "drainTo" -> -(int) result;
                    default -> 0;
                };
            }
        }
    }

    // Ours: the future of a task that is dropped, or taken back by shutdown-now, is cancelled.
    static void dropped(Runnable entry) {
        if (entry instanceof Future<?> future)
            future.cancel(false);
    }

    void reject(Runnable entry, ThreadPoolExecutor unused) {
        // Ours: after shutdown every built-in policy refuses.
        if (pool.isShutdown())
            throw new RejectedExecutionException();
        if (policy instanceof ThreadPoolExecutor.DiscardPolicy)
            dropped(entry);
        if (policy instanceof ThreadPoolExecutor.DiscardOldestPolicy) {
            // Ours: with nothing to drop it refuses, where the JDK recurses until it overflows.
            if (pool.getQueue().isEmpty())
                throw new RejectedExecutionException();
            dropped(pool.getQueue().peek());
        }
        policy.rejectedExecution(entry, pool);
    }

    String handOver(boolean withFuture, boolean fails) {
        Task task = new Task();
        task.fails = fails;
        tasks.add(task);
        FutureTask<Void> future = withFuture ? new FutureTask<>(task, null) : null;
        Runnable entry = withFuture ? future : task;
        byEntry.put(entry, task);
        try {
            pool.execute(entry);
        } catch (RejectedExecutionException e) {
            return pool.isShutdown() ? "closed" : "full";
        }
        task.future = future;
        return "0";
    }

    List<Task> running() {
        return tasks.stream().filter(task -> task.body == 'r').toList();
    }

    String cancel(int choice, boolean interrupt) {
        List<Task> held = tasks.stream().filter(task -> task.future != null).toList();
        if (held.isEmpty())
            return "0";
        FutureTask<Void> future = held.get(choice % held.size()).future;
        boolean cancelled = future.cancel(interrupt);
        pool.remove(future); // Ours: a cancelled task gives up its place in the queue.
        return cancelled ? "1" : "0";
    }

    String shutdownNow() {
        StringBuilder unstarted = new StringBuilder("0");
        for (Runnable entry : pool.shutdownNow()) {
            unstarted.append(',').append(byEntry.get(entry).id);
            dropped(entry);
        }
        return unstarted.toString();
    }

    void end() throws InterruptedException {
        pool.shutdown();
        for (rest(); !running().isEmpty(); rest())
            running().get(0).release();
    }

    String perform(String word, int n) throws InterruptedException {
        switch (word) {
            case "execute": return handOver(false, false);
            case "submit": return handOver(true, false);
            case "submit-failing": return handOver(true, true);
            case "cancel": return cancel(n, false);
            case "interrupt": return cancel(n, true);
            case "prestart": return pool.prestartCoreThread() ? "1" : "0";
            case "prestart-all": return "" + pool.prestartAllCoreThreads();
            case "shutdown-now": return shutdownNow();
            case "release":
                if (!running().isEmpty())
                    running().get(n % running().size()).release();
                break;
            case "core": pool.setCorePoolSize(n); break;
            case "max": pool.setMaximumPoolSize(n); break;
            case "keep-alive":
                pool.setKeepAliveTime(1, n > 0 ? TimeUnit.NANOSECONDS : TimeUnit.HOURS);
                break;
            case "core-timeout": pool.allowCoreThreadTimeOut(n > 0); break;
            case "policy": policy = POLICIES[n]; break;
            case "shutdown": pool.shutdown(); break;
            case "end": end(); break;
            case "pool", "long-tasks": break;
            default: throw new Error("no step is named " + word);
        }
        return "0";
    }

    boolean atRest() {
        synchronized (lock) { return workers.stream().allMatch(Worker::atRest); }
    }

    void rest() {
        while (!atRest())
            Thread.yield();
    }

    String step(String word, int n) throws InterruptedException {
        String result;
        try {
            result = perform(word, n);
        } catch (IllegalArgumentException e) {
            result = "invalid";
        }
        rest();
        StringBuilder line = new StringBuilder(result);
        line.append(" size=" + pool.getPoolSize() + " largest=" + pool.getLargestPoolSize() +
                    " active=" + pool.getActiveCount() + " queued=" + pool.getQueue().size() +
                    " completed=" + pool.getCompletedTaskCount());
        line.append(pool.isTerminated() ? " terminated"
                    : pool.isShutdown() ? " ending" : " running");
        for (Task task : tasks)
            line.append(' ').append(task.body).append(task.futureLetter());
        return line.toString();
    }

    public static void main(String[] unused) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        Player player = null;
        for (String line; (line = in.readLine()) != null;) {
            String[] words = line.split(" ");
            int[] n = Arrays.stream(words).skip(1).mapToInt(Integer::parseInt).toArray();
            if (words[0].equals("pool"))
                player = new Player(n[0], n[1], n[2], n[3]);
            System.out.println(player.step(words[0], n[0]));
        }
    }
}
