/* A correct program in which only the bytes that pass through a descriptor order two threads. */
#include "kit.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    ROUNDS = 20
};

typedef struct {
    int in, out;
} ends;

static long ball;

static int return_balls(void *arg) {
    const ends *far = arg;
    for (char byte; fx_read(far->in, &byte, 1, FX_FOREVER) == 1;) {
        ball++;
        CHECK(fx_write(far->out, &byte, 1, FX_FOREVER) == 1);
    }
    return 0;
}

static void serve_balls(ends near) {
    char byte = 0;
    for (long round = 0; round < ROUNDS; round++) {
        ball = round;
        CHECK(write(near.out, &byte, 1) == 1 && read(near.in, &byte, 1) == 1);
        CHECK(ball == round + 1);
    }
    OK(close(near.out));
}

static void through_pipes(fx_executor *executor) {
    int there[2], back[2];
    OK(pipe(there) | pipe(back));
    OK(fx_executor_execute(executor, return_balls, &(ends){there[0], back[1]}));
    serve_balls((ends){back[0], there[1]});
    OK(fx_executor_await_idle(executor, FX_FOREVER));
    OK(fx_close(there[0]) | fx_close(back[0]) | fx_close(back[1]));
}

static int accept_and_return_balls(void *listener) {
    int fd = fx_accept(*(int *)listener, NULL, NULL, 0, FX_FOREVER);
    CHECK(fd >= 0);
    return_balls(&(ends){fd, fd});
    return fx_close(fd);
}

static void through_a_connection(fx_executor *executor) {
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un name = {AF_UNIX};
    struct sockaddr *address = (struct sockaddr *)&name;
    socklen_t size = sizeof name;
    OK(bind(listener, address, sizeof name.sun_family)); /* the kernel picks a name */
    OK(getsockname(listener, address, &size) | listen(listener, 1));
    OK(fx_executor_execute(executor, accept_and_return_balls, &listener));
    OK(connect(client, address, size));
    serve_balls((ends){client, client});
    OK(fx_executor_await_idle(executor, FX_FOREVER));
    OK(fx_close(listener));
}

static void use(fx_executor *executor) {
    through_pipes(executor);
    through_a_connection(executor);
    OK(fx_executor_destroy(executor));
}

int main(void) {
    use(new_threads());
    use(new_fibers(1));
}
