/* A C++ exception or a pthread_exit() that passed through the library would leave its state half
 * changed. */
#ifndef FX_BASE_UNWIND_H
#define FX_BASE_UNWIND_H

/* Makes the function that it is in act as noexcept does: an exception that reaches it calls
 * std::terminate(), before anything is unwound. The end of the thread aborts, with a message.
 * It adds no instruction, and backtraces still work.
 * It must be in a frame that is live while the user's code runs, and that call must not be on a
 * path to a cold function, which gcc moves out of the frame's unwind entry. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define FX_NO_UNWIND() __asm__ volatile(".cfi_personality 0x1b, fx__refuse_to_unwind")
#else
#define FX_NO_UNWIND() ((void)0) /* with no unwind tables, every function does that */
#endif

#endif
