#include "bench/harness/child.h"

#include "bench/driver/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    POLL_NS = 200000
};

static void confine(long cpus) {
    cpu_set_t allowed;
    BENCH_REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && cpus-- <= 0)
            CPU_CLR(cpu, &allowed);
    BENCH_REQUIRE(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
}

child child_start(char *const *arguments, long cpus) {
    int input[2];
    int output[2];
    BENCH_REQUIRE(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    pid_t pid = fork();
    if (pid < 0)
        bench_fail("cannot start %s: %s", arguments[0], strerror(errno));
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        if (cpus > 0)
            confine(cpus);
        execvp(arguments[0], arguments);
        bench_fail("cannot run %s: %s", arguments[0], strerror(errno));
    }
    close(input[0]);
    close(output[1]);
    child process = {.pid = pid, .input = fdopen(input[1], "w"), .output = fdopen(output[0], "r")};
    BENCH_REQUIRE(process.input && process.output);
    /* Unbuffered, so that poll() sees every line that we have not read. */
    setvbuf(process.output, NULL, _IONBF, 0);
    return process;
}

bool child_read_line(child *process, char *line, int size, int64_t timeout) {
    struct pollfd output = {.fd = fileno(process->output), .events = POLLIN};
    return poll(&output, 1, (int)(timeout / 1000000)) > 0 && fgets(line, size, process->output);
}

/* It asks repeatedly, because a shell's "fg" thaws the whole process group. */
void child_freeze(const child *process) {
    for (siginfo_t event = {0}; event.si_pid == 0;) {
        kill(process->pid, SIGSTOP);
        bench_sleep_until(bench_now() + POLL_NS);
        BENCH_REQUIRE(
            waitid(P_PID, (id_t)process->pid, &event, WSTOPPED | WEXITED | WNOWAIT | WNOHANG) == 0);
    }
}

void child_thaw(const child *process) {
    kill(process->pid, SIGCONT);
}

int64_t child_cpu_time(const child *process) {
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(process->pid, &clock) == 0)
        clock_gettime(clock, &used);
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

int child_finish(child *process, int64_t patience) {
    child_thaw(process);
    fclose(process->input);
    int status = 0;
    int64_t deadline = bench_now() + patience;
    while (waitpid(process->pid, &status, WNOHANG) == 0) {
        if (bench_now() >= deadline)
            kill(process->pid, SIGKILL);
        bench_sleep_until(bench_now() + POLL_NS);
    }
    fclose(process->output);
    *process = (child){0};
    return status;
}
