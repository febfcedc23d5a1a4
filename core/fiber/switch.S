/* Switching stacks; context.h has the declarations.
 *
 * There is deliberately no GNU property note. A shadow stack would not follow the switch, and
 * without the note the linker marks nothing that contains this file as able to use one. */

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text

#if defined(__x86_64__)

.macro save_registers
    .irp register, rbp, rbx, r12, r13, r14, r15
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
    .endr
    movq %rsp, (%rdi)
.endm

function fx__switch_stack
    save_registers
    movq %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    popq %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
    .endr
    ret
end fx__switch_stack

function fx__enter_stack
    save_registers
    movq %rsi, %rsp
    .cfi_undefined %rip /* the outermost frame, for unwinders */
    xorl %ebp, %ebp     /* and for those who follow frame pointers */
    movq %rcx, %rdi
    call *%rdx
    ud2
end fx__enter_stack

#elif defined(__aarch64__)

.macro save first, second, offset
    stp \first, \second, [sp, \offset]
    .cfi_rel_offset \first, \offset
    .cfi_rel_offset \second, \offset + 8
.endm

.macro restore first, second, offset
    ldp \first, \second, [sp, \offset]
    .cfi_restore \first
    .cfi_restore \second
.endm

.macro each_pair action
    \action x29, x30, 0
    \action x19, x20, 16
    \action x21, x22, 32
    \action x23, x24, 48
    \action x25, x26, 64
    \action x27, x28, 80
    \action d8, d9, 96
    \action d10, d11, 112
    \action d12, d13, 128
    \action d14, d15, 144
.endm

.macro save_registers
    sub sp, sp, 160
    .cfi_adjust_cfa_offset 160
    each_pair save
    mov x9, sp
    str x9, [x0]
.endm

function fx__switch_stack
    save_registers
    mov sp, x1
    each_pair restore
    add sp, sp, 160
    .cfi_adjust_cfa_offset -160
    ret
end fx__switch_stack

function fx__enter_stack
    save_registers
    mov sp, x1
    .cfi_undefined x30 /* the outermost frame, for unwinders */
    mov x29, xzr       /* and for those who follow frame pointers */
    mov x0, x3
    blr x2
    brk 0
end fx__enter_stack

#else
#error "fibers need x86-64 or aarch64"
#endif

    .section .note.GNU-stack, "", %progbits
