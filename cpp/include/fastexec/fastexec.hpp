/** @file
 * The library for C++17: owning types, lambdas, typed results, `std::chrono` times and exceptions.
 * It only translates, and every type has a `native()` for the C calls. See docs/cpp.md. */
#ifndef FASTEXEC_FASTEXEC_HPP
#define FASTEXEC_FASTEXEC_HPP

#if __cplusplus < 201703L
#error "<fastexec/fastexec.hpp> needs C++17 or later. <fastexec/fastexec.h> works in C++11."
#endif
#ifndef __cpp_exceptions
#error "<fastexec/fastexec.hpp> needs exceptions. <fastexec/fastexec.h> works without them."
#endif

#include <fastexec/fastexec.h>

#include <fastexec/cpp/channel.hpp>
#include <fastexec/cpp/executor.hpp>
#include <fastexec/cpp/forkjoin.hpp>
#include <fastexec/cpp/group.hpp>
#include <fastexec/cpp/loop.hpp>
#include <fastexec/cpp/scope.hpp>
#include <fastexec/cpp/sync.hpp>
#include <fastexec/cpp/this_task.hpp>

#endif
