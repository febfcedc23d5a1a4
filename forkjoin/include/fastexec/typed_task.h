/** @file
 * Typed fork-join tasks: recursive functions whose calls can be forked for about the cost of a
 * call, so that they need no cut-off.
 *
 *     FX_TASK(long, fib, int, n) {
 *         if (n < 2)
 *             return n;
 *         FX_FORK(left, fib, n - 1);
 *         long right = FX_CALL(fib, n - 2);
 *         return FX_JOIN(left) + right;
 *     }
 *     long result = FX_RUN(pool, fib, 40);
 *
 * A task has up to 6 arguments, each written as `type, name`, and copied at the fork. Together they
 * may fill FX_TASK_BYTES, as may the result. Larger or over-aligned ones, arrays, and C++ types
 * that are references or not trivially copyable do not compile.
 *
 * A task joins each of its forks exactly once, in any order, before it returns; otherwise the
 * process aborts with a message. It must not be left by `longjmp`, and a C++ exception that
 * escapes it calls `std::terminate`. */
#ifndef FASTEXEC_TYPED_TASK_H
#define FASTEXEC_TYPED_TASK_H

#include <fastexec/frame.h>

/** The most bytes of arguments, padding included, and of result, that a task may have. */
#define FX_TASK_BYTES 128

/** `FX_TASK(result_type, name, type, argument, ...) { body }` defines a task private to its file.
 */
#define FX_TASK(type, ...) FX_PRIVATE_(FX_VALUE_, type, __VA_ARGS__, ~)

/** `FX_VOID_TASK(name, type, argument, ...) { body }` defines one that returns nothing. */
#define FX_VOID_TASK(...) FX_PRIVATE_(FX_VOID_, void, __VA_ARGS__, ~)

/** Declares a task for use in several files or in mutual recursion. It takes what FX_TASK() takes,
 * is followed by a semicolon, and may stand in a header. */
#define FX_DECLARE_TASK(type, ...) FX_DECLARE_(extern, FX_ITSELF_, FX_VALUE_, type, __VA_ARGS__, ~)

/** Gives a task declared by FX_DECLARE_TASK() its body, in one file. */
#define FX_DEFINE_TASK(type, ...) FX_DEFINE_(, FX_VALUE_, type, __VA_ARGS__, ~)

/** FX_DECLARE_TASK() for a task that returns nothing. */
#define FX_DECLARE_VOID_TASK(...) FX_DECLARE_(extern, FX_ITSELF_, FX_VOID_, void, __VA_ARGS__, ~)

/** FX_DEFINE_TASK() for a task that returns nothing. */
#define FX_DEFINE_VOID_TASK(...) FX_DEFINE_(, FX_VOID_, void, __VA_ARGS__, ~)

/** `FX_RUN(pool, task, arguments...)` runs a task, from anywhere, and gives its result. It cannot
 * fail: at worst it runs serially. */
#define FX_RUN(pool, ...) FX_APPLY_(fx_run_, __VA_ARGS__, (pool))

/** `FX_CALL(task, arguments...)`, in a task's body, calls a task and gives its result. */
#define FX_CALL(...) FX_APPLY_(fx_call_, __VA_ARGS__, fx_enclosing_task)

/** `FX_FORK(handle, task, arguments...);`, in a task's body, lets another thread run a task, and
 * declares `handle` for FX_JOIN(). */
#define FX_FORK(handle, ...) FX_FORK_(handle, __VA_ARGS__, fx_enclosing_task)

/** Gives the result of the fork that declared `handle`, running it now if no other thread has. */
#define FX_JOIN(handle) fx_joiner_##handle(&(handle), fx_enclosing_task)

/** The type of a handle to a fork of `task`, for arrays of them: a run-time number of children. */
#define FX_HANDLE(task) fx_handle_##task##_

/** `FX_FORK_AT(handle, task, arguments...)` is FX_FORK() into an existing FX_HANDLE(task). */
#define FX_FORK_AT(handle, ...) FX_FORK_AT_(handle, __VA_ARGS__, fx_enclosing_task)

/** FX_JOIN() for a handle that FX_FORK_AT() filled. */
#define FX_JOIN_AT(handle, task) fx_join_##task##_(&(handle), fx_enclosing_task)

/** @cond */
/* Every argument list ends in an extra item, so that a task may have no arguments in ISO C. */
#define FX_APPLY_(verb, task, ...) verb##task##_(__VA_ARGS__)
#define FX_FORK_(handle, task, ...)                                                                \
    FX_HANDLE(task) handle = fx_fork_##task##_(__VA_ARGS__);                                       \
    __typeof__(fx_join_##task##_) *const fx_joiner_##handle = fx_join_##task##_
#define FX_FORK_AT_(handle, task, ...) fx_move_##task##_(&(handle), fx_fork_##task##_(__VA_ARGS__))

/* FX_EACH_(f, type, name, ..., ~) is f(type, name) for each pair. */
#define FX_EACH_(f, ...)                                                                           \
    FX_PICK_(__VA_ARGS__, FX_BAD_, FX_BAD_, FX_BAD_, FX_BAD_, FX_6_, FX_BAD_, FX_5_, FX_BAD_,      \
             FX_4_, FX_BAD_, FX_3_, FX_BAD_, FX_2_, FX_BAD_, FX_1_, FX_BAD_, FX_0_, ~)             \
    (f, __VA_ARGS__)
#define FX_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, picked, ...) picked
#define FX_BAD_(...) a_task_takes_up_to_6_pairs_of_type_comma_name fx_bad_;
#define FX_0_(f, end)
#define FX_1_(f, type, name, end) f(type, name)
#define FX_2_(f, type, name, ...) f(type, name) FX_1_(f, __VA_ARGS__)
#define FX_3_(f, type, name, ...) f(type, name) FX_2_(f, __VA_ARGS__)
#define FX_4_(f, type, name, ...) f(type, name) FX_3_(f, __VA_ARGS__)
#define FX_5_(f, type, name, ...) f(type, name) FX_4_(f, __VA_ARGS__)
#define FX_6_(f, type, name, ...) f(type, name) FX_5_(f, __VA_ARGS__)

#ifdef __cplusplus
#define FX_NOEXCEPT_ noexcept
#define FX_ASSERT_ static_assert
#define FX_CAST_(type, pointer) static_cast<type>(static_cast<void *>(pointer))
#define FX_IS_COPYABLE_(type) __is_trivially_copyable(type)
#define FX_IS_DECLARED_AS_(type, name) __is_same(type, decltype(name))
#else
#define FX_NOEXCEPT_
#define FX_ASSERT_ _Static_assert
#define FX_CAST_(type, pointer) ((type)(void *)(pointer))
#define FX_IS_COPYABLE_(type) 1
#define FX_IS_DECLARED_AS_(type, name) _Generic(&name, __typeof__(type) * : 1, default : 0)
#endif

#define FX_MEMBER_(type, name) type name;
#define FX_PARAMETER_(type, name) type name,
#define FX_ARGUMENT_(type, name) name,
#define FX_LOAD_(type, name) fx_from_->name,
#define FX_STORE_(type, name)                                                                      \
    FX_ASSERT_(FX_IS_COPYABLE_(type) && FX_IS_DECLARED_AS_(type, name),                            \
               "a task's arguments must be trivially copyable, and not arrays");                   \
    __builtin_memcpy(fx_data_ + __builtin_offsetof(fx_layout_, name), &name, sizeof(type));

/* What differs between tasks with and without a result. */
#define FX_VALUE_RETURN_ return
#define FX_VALUE_HOLD_(type) type fx_result_ =
#define FX_VALUE_HELD_ fx_result_
#define FX_VALUE_STORE_(type)                                                                      \
    FX_ASSERT_(FX_IS_COPYABLE_(type) && sizeof(type) <= FX_TASK_BYTES && __alignof__(type) <= 16,  \
               "a task's result must be trivially copyable and fit FX_TASK_BYTES");                \
    __builtin_memcpy(fx_data_, &fx_result_, sizeof(type));
#define FX_VALUE_LOAD_(type, data)                                                                 \
    typedef struct __attribute__((may_alias)) {                                                    \
        type value;                                                                                \
    } fx_result_;                                                                                  \
    return FX_CAST_(fx_result_ *, data)->value;
#define FX_VOID_RETURN_
#define FX_VOID_HOLD_(type)
#define FX_VOID_HELD_
#define FX_VOID_STORE_(type)
#define FX_VOID_LOAD_(type, data) return;

/* clang-format off */

/* A handle keeps the arguments, so that an unstolen join finds them in registers. A frame's data
 * has the same layout. */
#define FX_DECLARE_(linkage, callee, kind, type, task, ...)                                        \
    typedef struct __attribute__((may_alias)) {                                                    \
        FX_EACH_(FX_MEMBER_, __VA_ARGS__) fx_frame *fx_frame_;                                     \
    } FX_HANDLE(task);                                                                             \
    linkage type fx_task_##task##_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__) fx_frame *) FX_NOEXCEPT_;  \
    FX_INLINE_ void fx_pack_##task##_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__)                         \
                                      unsigned char *fx_data_ __attribute__((unused))) {           \
        typedef FX_HANDLE(task) fx_layout_ __attribute__((unused));                                \
        FX_EACH_(FX_STORE_, __VA_ARGS__)                                                           \
    }                                                                                              \
    static inline void fx_unpack_##task##_(fx_frame *fx_cursor_, void *fx_data_) {                 \
        FX_HANDLE(task) *fx_from_ __attribute__((unused)) = FX_CAST_(FX_HANDLE(task) *, fx_data_); \
        kind##HOLD_(type) fx_task_##task##_(FX_EACH_(FX_LOAD_, __VA_ARGS__) fx_cursor_);           \
        kind##STORE_(type)                                                                         \
    }                                                                                              \
    FX_INLINE_ type fx_run_##task##_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__) fx_forkjoin *fx_pool_) { \
        fx_frame fx_root_;                                                                         \
        fx_pack_##task##_(FX_EACH_(FX_ARGUMENT_, __VA_ARGS__) fx_root_.data);                      \
        fx_frame_enter(fx_pool_, fx_unpack_##task##_, fx_root_.data);                              \
        { kind##LOAD_(type, fx_root_.data) }                                                       \
    }                                                                                              \
    FX_INLINE_ type fx_call_##task##_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__) fx_forks_ *fx_own_) {   \
        kind##RETURN_ callee(task)(FX_EACH_(FX_ARGUMENT_, __VA_ARGS__) fx_own_->cursor);           \
    }                                                                                              \
    FX_INLINE_ FX_HANDLE(task) fx_fork_##task##_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__)              \
                                                 fx_forks_ *fx_own_) {                             \
        fx_pack_##task##_(FX_EACH_(FX_ARGUMENT_, __VA_ARGS__) fx_own_->cursor->data);              \
        FX_HANDLE(task) fx_made_ = {                                                               \
            FX_EACH_(FX_ARGUMENT_, __VA_ARGS__) fx_forks_add_(fx_own_, fx_unpack_##task##_)};      \
        return fx_made_;                                                                           \
    }                                                                                              \
    FX_INLINE_ void fx_move_##task##_(FX_HANDLE(task) *fx_to_, FX_HANDLE(task) fx_made_) {         \
        __builtin_memcpy(FX_CAST_(void *, fx_to_), &fx_made_, sizeof fx_made_);                    \
    }                                                                                              \
    FX_INLINE_ type fx_join_##task##_(FX_HANDLE(task) *fx_from_, fx_forks_ *fx_own_) {             \
        fx_frame *fx_joined_ = fx_from_->fx_frame_;                                                \
        fx_from_->fx_frame_ = NULL;                                                                \
        if (!fx_forks_join_(fx_own_, fx_joined_, #task)) { kind##LOAD_(type, fx_joined_->data) }   \
        kind##RETURN_ callee(task)(FX_EACH_(FX_LOAD_, __VA_ARGS__) fx_own_->cursor);               \
    }                                                                                              \
    FX_ASSERT_(sizeof(FX_HANDLE(task)) <= FX_TASK_BYTES + __alignof__(FX_HANDLE(task)) &&          \
                   __alignof__(FX_HANDLE(task)) <= 16,                                             \
               "a task's arguments must fit FX_TASK_BYTES and need no alignment above 16")

/* Two functions, so that gcc has folded the check out of a base case by the time that it looks for
 * one to inline into the callers. It looks only in a function that is marked as used. */
#define FX_ENTRY_(linkage, prefix, is_twin, kind, type, task, ...)                                 \
    FX_INLINE_ type fx_body_##task##_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__) fx_forks_ *);           \
    FX_INLINE_ type prefix##task##_checked_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__)                   \
                                            fx_frame *fx_cursor_) {                                \
        fx_forks_ fx_own_ = {fx_cursor_, fx_cursor_, 0, false, is_twin};                           \
        kind##HOLD_(type) fx_body_##task##_(FX_EACH_(FX_ARGUMENT_, __VA_ARGS__) &fx_own_);         \
        fx_forks_end_(&fx_own_, #task);                                                            \
        return kind##HELD_;                                                                        \
    }                                                                                              \
    linkage type prefix##task##_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__)                              \
                                 fx_frame *fx_cursor_) FX_NOEXCEPT_ {                              \
        kind##RETURN_ prefix##task##_checked_(FX_EACH_(FX_ARGUMENT_, __VA_ARGS__) fx_cursor_);     \
    }

#define FX_DEFINE_(linkage, kind, type, task, ...)                                                 \
    FX_ENTRY_(linkage, fx_task_, false, kind, type, task, __VA_ARGS__)                             \
    FX_INLINE_ type fx_body_##task##_(FX_EACH_(FX_PARAMETER_, __VA_ARGS__)                         \
                                      fx_forks_ *fx_enclosing_task __attribute__((unused)))

#define FX_ITSELF_(task) fx_task_##task##_

/* gcc inlines a small recursive function into itself, which saves most calls. clang does not, so
 * there a task has a twin with the same body: each calls the other, and one gets inlined. */
#ifdef __clang__
#define FX_THE_OTHER_(task) (fx_own_->is_twin ? fx_task_##task##_ : fx_twin_##task##_)
#define FX_PRIVATE_(...)                                                                           \
    FX_ENTRY_(static inline, fx_twin_, true, __VA_ARGS__)                                          \
    FX_DECLARE_(static inline, FX_THE_OTHER_, __VA_ARGS__);                                        \
    FX_DEFINE_(static inline, __VA_ARGS__)
#else
#define FX_PRIVATE_(...)                                                                           \
    FX_DECLARE_(static inline, FX_ITSELF_, __VA_ARGS__);                                           \
    FX_DEFINE_(static inline __attribute__((used)), __VA_ARGS__)
#endif

/* clang-format on */
/** @endcond */

#endif
