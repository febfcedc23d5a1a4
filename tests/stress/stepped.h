/* Included before all else in a file, this makes each of its atomic operations a step. It wraps the
 * compiler's builtins, which <stdatomic.h> and our inline headers expand to. */
#ifndef TESTS_STRESS_STEPPED_H
#define TESTS_STRESS_STEPPED_H

#include "tests/stress/steps.h"

#define STEP_(kind, pointer)                                                                       \
    ((__typeof__(&*(pointer)))step_take(kind, (void *)(pointer), __func__, __LINE__))

#define __atomic_load(p, ...) __atomic_load(STEP_(STEP_READ, p), __VA_ARGS__)
#define __atomic_load_n(p, ...) __atomic_load_n(STEP_(STEP_READ, p), __VA_ARGS__)
#define __c11_atomic_load(p, ...) __c11_atomic_load(STEP_(STEP_READ, p), __VA_ARGS__)

#define __atomic_store(p, ...) __atomic_store(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_store_n(p, ...) __atomic_store_n(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_exchange(p, ...) __atomic_exchange(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_exchange_n(p, ...) __atomic_exchange_n(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_compare_exchange(p, ...)                                                          \
    __atomic_compare_exchange(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_compare_exchange_n(p, ...)                                                        \
    __atomic_compare_exchange_n(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_fetch_add(p, ...) __atomic_fetch_add(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_fetch_sub(p, ...) __atomic_fetch_sub(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_fetch_and(p, ...) __atomic_fetch_and(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __atomic_fetch_or(p, ...) __atomic_fetch_or(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __c11_atomic_store(p, ...) __c11_atomic_store(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __c11_atomic_exchange(p, ...) __c11_atomic_exchange(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __c11_atomic_compare_exchange_strong(p, ...)                                               \
    __c11_atomic_compare_exchange_strong(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __c11_atomic_compare_exchange_weak(p, ...)                                                 \
    __c11_atomic_compare_exchange_weak(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __c11_atomic_fetch_add(p, ...) __c11_atomic_fetch_add(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __c11_atomic_fetch_sub(p, ...) __c11_atomic_fetch_sub(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __c11_atomic_fetch_and(p, ...) __c11_atomic_fetch_and(STEP_(STEP_WRITE, p), __VA_ARGS__)
#define __c11_atomic_fetch_or(p, ...) __c11_atomic_fetch_or(STEP_(STEP_WRITE, p), __VA_ARGS__)

#endif
