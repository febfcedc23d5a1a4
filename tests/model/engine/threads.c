/* POSIX threads and thread-local storage, as the code under test sees them. */
#include "tests/model/engine/engine.h"

#include <pthread.h>
#include <string.h>

enum {
    MOST_KEYS = 8,
    MOST_VARIABLES = 16
};

/* What clang's -femulated-tls says of a thread-local variable. */
typedef struct {
    size_t size, alignment;
    void *unused;
    const void *initial;
} variable;

typedef struct {
    void *(*posix_body)(void *);
    void (*body)(void *);
    void *arg;
    bool joined;
    void *specific[MOST_KEYS];
    const variable *variables[MOST_VARIABLES];
    void *storage[MOST_VARIABLES];
    unsigned variable_count;
} thread;

static thread threads[MODEL_THREADS];
static void (*destructors[MOST_KEYS])(void *);
static unsigned key_count;

void threads_begin(void) {
    static int made_by_constructors = -1;
    if (made_by_constructors < 0)
        made_by_constructors = (int)key_count;
    key_count = (unsigned)made_by_constructors;
    memset(threads, 0, sizeof threads);
}

void threads_exit(void) {
    thread *self = &threads[schedule_current];
    for (unsigned key = 0; key < key_count; key++)
        if (self->specific[key] && destructors[key])
            destructors[key](self->specific[key]);
    for (unsigned i = 0; i < self->variable_count; i++)
        heap_free(self->storage[i], NULL);
}

static void *thread_main(void *unused) {
    thread *self = &threads[schedule_current];
    if (self->body)
        self->body(self->arg);
    else
        self->posix_body(self->arg);
    threads_exit();
    return NULL;
}

int model_spawn(void (*body)(void *), void *arg) {
    int index = relacy_start_thread(thread_main, NULL);
    threads[index].body = body;
    threads[index].arg = arg;
    return index;
}

int model_pthread_create(pthread_t *id, const pthread_attr_t *attr, void *(*body)(void *),
                         void *arg) {
    int index = model_spawn(NULL, arg);
    threads[index].posix_body = body;
    *id = (pthread_t)index + 1;
    return 0;
}

int model_pthread_join(pthread_t id, void **result) {
    int index = (int)id - 1;
    REQUIRE(index > 0 && index != schedule_current && !threads[index].joined);
    threads[index].joined = true;
    model_join(index);
    return 0;
}

int model_pthread_detach(pthread_t id) {
    REQUIRE(!threads[id - 1].joined);
    threads[id - 1].joined = true;
    return 0;
}

/* So that a run is the same on every machine. */
int model_fx_cpu_count(void) {
    return 2;
}

pthread_t model_pthread_self(void) {
    return (pthread_t)schedule_current + 1;
}

int model_pthread_setname_np(pthread_t id, const char *name) {
    return 0;
}

/* A model's thread has no stack of its own to ask about. */
int model_pthread_getattr_np(pthread_t id, pthread_attr_t *attr) {
    return -1;
}

int model_prctl(int option, ...) {
    return 0;
}

int model_pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
    return 0;
}

int model_pthread_once(pthread_once_t *once, void (*body)(void)) {
    enum {
        STARTED = 1,
        DONE = 2
    };
    static model_site mark = {"libc", "pthread_once", "once", .operation = MODEL_OR,
                              .order = __ATOMIC_ACQ_REL};
    if (!model_atomic(&mark, once, sizeof *once, STARTED, 0, NULL)) {
        body();
        model_atomic(&mark, once, sizeof *once, DONE, 0, NULL);
    }
    while (!(model_atomic(&mark, once, sizeof *once, 0, 0, NULL) & DONE))
        model_yield();
    return 0;
}

int model_pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    REQUIRE(key_count < MOST_KEYS);
    destructors[key_count] = destructor;
    *key = key_count++;
    return 0;
}

int model_pthread_setspecific(pthread_key_t key, const void *value) {
    threads[schedule_current].specific[key] = (void *)value;
    return 0;
}

void *model___emutls_get_address(const variable *wanted) {
    thread *self = &threads[schedule_current];
    for (unsigned i = 0; i < self->variable_count; i++)
        if (self->variables[i] == wanted)
            return self->storage[i];
    REQUIRE(self->variable_count < MOST_VARIABLES);
    void *storage = heap_allocate(wanted->size, NULL);
    if (wanted->initial)
        memcpy(storage, wanted->initial, wanted->size);
    self->variables[self->variable_count] = wanted;
    return self->storage[self->variable_count++] = storage;
}

int *model___errno_location(void) {
    static const variable error_number = {.size = sizeof(int)};
    return model___emutls_get_address(&error_number);
}
