/* Switching stacks; context.h has the declarations.
 *
 * The linker marks its output with a branch protection only if every input has it. This file
 * always has IBT, or BTI and PAC, since a build's C flags do not reach it and the instructions do
 * nothing on older processors. It must not claim a shadow stack (SHSTK, GCS), which would not
 * follow the switch. */

.macro gnu_property type, features
    .pushsection .note.gnu.property, "a", %note
    .p2align 3
    .long 4, 16, 5 /* the sizes of the name and the property; NT_GNU_PROPERTY_TYPE_0 */
    .asciz "GNU"
    .long \type, 4, \features, 0
    .popsection
.endm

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

gnu_property 0xc0000002, 1 /* GNU_PROPERTY_X86_FEATURE_1_AND: IBT */

.macro save_registers
    endbr64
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

function fx__call_from
    endbr64
    .irp register, rbp, rbx, r12
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
    .endr
    movq (%rdi), %r12
    movq 8(%rdi), %rbx
    movq 16(%rdi), %rbp
    movq %rdx, %rdi
    .cfi_remember_state
    .cfi_def_cfa %rbx, 0
    .cfi_register %rip, %r12
    .irp register, rbp, rbx, r12
    .cfi_same_value %\register
    .endr
    call *%rsi
    .cfi_restore_state
    .irp register, r12, rbx, rbp
    popq %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
    .endr
    ret
end fx__call_from

#elif defined(__aarch64__)

gnu_property 0xc0000000, 3 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI and PAC */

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

/* The return address is signed with its own stack's pointer, and checked once that is back. */
.macro save_registers
    hint 25 /* paciasp, which is also a landing pad for BTI */
    .cfi_negate_ra_state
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
    hint 29 /* autiasp */
    .cfi_negate_ra_state
    ret
end fx__switch_stack

function fx__enter_stack
    save_registers
    mov sp, x1
    .cfi_negate_ra_state
    .cfi_undefined x30 /* the outermost frame, for unwinders */
    mov x29, xzr       /* and for those who follow frame pointers */
    mov x0, x3
    blr x2
    brk 0
end fx__enter_stack

function fx__call_from
    hint 25
    .cfi_negate_ra_state
    sub sp, sp, 32
    .cfi_adjust_cfa_offset 32
    save x29, x30, 0
    save x19, x20, 16
    ldp x20, x19, [x0]
    ldr x29, [x0, 16]
    mov x0, x2
    .cfi_remember_state
    .cfi_negate_ra_state /* the site's address is not signed */
    .cfi_def_cfa x19, 0
    .cfi_register x30, x20
    .irp register, x19, x20, x29
    .cfi_same_value \register
    .endr
    blr x1
    .cfi_restore_state
    restore x19, x20, 16
    restore x29, x30, 0
    add sp, sp, 32
    .cfi_adjust_cfa_offset -32
    hint 29
    .cfi_negate_ra_state
    ret
end fx__call_from

#else
#error "fibers need x86-64 or aarch64"
#endif

    .section .note.GNU-stack, "", %progbits
