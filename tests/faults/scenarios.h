/* Short programs that between them make every public call that needs a resource. Each checks its
 * own results, and frees all that it made. */
#ifndef TESTS_FAULTS_SCENARIOS_H
#define TESTS_FAULTS_SCENARIOS_H

typedef struct {
    const char *name;
    void (*run)(void);
} scenario;

/* Ends with a NULL name. */
extern const scenario scenarios[];

/* The sweep provides this. It checks that `error` comes of the shortage, and ends the shortage. */
void recover_from(int error);

#endif
