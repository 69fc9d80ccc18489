/* Frames as hand-written x86-64 code makes them. All but plt_stub call their argument. */

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

	.text

function base_in_register
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	mov %rsp, %rbx
	.cfi_def_cfa_register %rbx
	sub $200, %rsp
	and $-64, %rsp
	call *%rdi
	mov %rbx, %rsp
	.cfi_def_cfa_register %rsp
	pop %rbx
	.cfi_adjust_cfa_offset -8
	.cfi_restore %rbx
	ret
	.cfi_endproc
	.size base_in_register, . - base_in_register

/* The way of cryptographic libraries: the old stack pointer is kept in the aligned frame. */
function base_in_memory
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $128, %rsp
	and $-64, %rsp
	mov %rax, 8(%rsp)
	/* def_cfa_expression: breg7 +8, deref, plus_uconst 8 */
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
	call *%rdi
	mov 8(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size base_in_memory, . - base_in_memory

/* It lays a false frame for any walk that guesses, and its instructions do not tell the true one. */
function without_rules
	push %rbx
	push %rbp
	mov %rsp, %rbx
	and $-16, %rsp
	lea decoy + 1(%rip), %rax
	push %rax
	push %rax
	mov %rsp, %rbp
	call *%rdi
	mov %rbx, %rsp
	pop %rbp
	pop %rbx
	ret
	.size without_rules, . - without_rules

function decoy
	nop
	ret
	.size decoy, . - decoy

function frame_pointer_only
	push %rbp
	mov %rsp, %rbp
	sub $32, %rsp
	call *%rdi
	leave
	ret
	.size frame_pointer_only, . - frame_pointer_only

function plt_stub
	lea pthread_testcancel@PLT(%rip), %rax
	/* Its jump may follow an endbr64. */
	lea -1(%rax), %rdx
1:	inc %rdx
	cmpw $0x25ff, (%rdx)
	jne 1b
	movslq 2(%rdx), %rcx
	lea 6(%rdx, %rcx), %rcx
	mov %rcx, (%rdi)
	ret
	.size plt_stub, . - plt_stub

	.section .note.GNU-stack, "", @progbits
