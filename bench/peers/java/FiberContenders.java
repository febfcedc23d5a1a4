import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;

/** Virtual threads in the workloads of bench/scenarios/fiber_fastexec.c. */
final class FiberContenders {
    private static final String NAME = "jdk-virtual";
    private static final int ECHO_SIZE = 64;

    static {
        // Otherwise every virtual thread is entered in a shared set, for thread dumps.
        System.setProperty("jdk.trackAllThreads", "false");
        Driver.register("fiber-start", NAME, FiberContenders::start);
        Driver.register("fiber-sleep", NAME, FiberContenders::sleep);
        Driver.register("fiber-yield", NAME, () -> timeSteps(FiberContenders::yieldOnce));
        Driver.register("fiber-child", NAME, () -> timeSteps(FiberContenders::awaitChild));
        Driver.register("fiber-semaphore", NAME, FiberContenders::sharePermits);
        Driver.register("fiber-echo", NAME, FiberContenders::echo);
    }

    private interface Task {
        long run(int number) throws Exception;
    }

    private static void spawn(Driver.Work work) {
        Thread.startVirtualThread(() -> {
            try {
                work.run();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        });
    }

    /** Times task(1) to task(count), run at once, and adds up what they return. */
    private static long timeAll(Driver.Trial trial, int count, long operations, Task task)
            throws Exception {
        var sum = new LongAdder();
        var finished = new CountDownLatch(count);
        trial.time(operations, () -> {
            for (int i = 1; i <= count; i++) {
                int number = i;
                spawn(() -> {
                    sum.add(task.run(number));
                    finished.countDown();
                });
            }
            finished.await();
        });
        return sum.sum();
    }

    private static void start() throws Exception {
        int count = Driver.param("n");
        Driver.trials(trial -> timeAll(trial, count, count, number -> number));
    }

    private static void sleep() throws Exception {
        var nap = Duration.ofNanos(Driver.longParam("sleep_ns"));
        Driver.trials(trial -> {
            long started = System.nanoTime();
            long sum = timeAll(trial, Driver.param("n"), 1, number -> {
                Thread.sleep(nap);
                return number;
            });
            trial.report("beyond", System.nanoTime() - started - nap.toNanos());
            return sum;
        });
    }

    private static long sumOf(Task step, int steps) throws Exception {
        long sum = 0;
        for (int number = 1; number <= steps; number++)
            sum += step.run(number);
        return sum;
    }

    private static void timeSteps(Task step) throws Exception {
        int count = Driver.param("fibers"), steps = Driver.param("n");
        Driver.trials(trial -> timeAll(trial, count, (long) count * steps, i -> sumOf(step, steps)));
    }

    private static long yieldOnce(int number) {
        Thread.yield();
        return number;
    }

    private static long awaitChild(int number) throws Exception {
        var child = new FutureTask<>(() -> number);
        Thread.startVirtualThread(child);
        return child.get();
    }

    private static void sharePermits() throws Exception {
        var permits = new Semaphore(Driver.param("permits"), true);
        timeSteps(number -> {
            permits.acquire();
            Thread.yield();
            permits.release();
            return number;
        });
    }

    private static void receive(SocketChannel channel, ByteBuffer message) throws IOException {
        if (channel.read(message.clear()) != ECHO_SIZE)
            throw new IOException("a message was cut short");
    }

    private static void serve(SocketChannel channel) throws IOException {
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        for (var message = ByteBuffer.allocateDirect(ECHO_SIZE); ; channel.write(message.flip()))
            receive(channel, message);
    }

    private static Task roundTrip(SocketChannel channel) throws IOException {
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        var message = ByteBuffer.allocateDirect(ECHO_SIZE);
        return number -> {
            channel.write(message.clear().putLong(0, number));
            receive(channel, message);
            return message.getLong(0);
        };
    }

    private static void echo() throws Exception {
        int count = Driver.param("connections"), trips = Driver.param("trips");
        var listener = ServerSocketChannel.open()
                .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        var clients = new Task[count];
        for (int i = 0; i < count; i++) {
            clients[i] = roundTrip(SocketChannel.open(listener.getLocalAddress()));
            var accepted = listener.accept();
            spawn(() -> serve(accepted));
        }
        Driver.trials(trial ->
                timeAll(trial, count, (long) count * trips, i -> sumOf(clients[i - 1], trips)));
    }
}
