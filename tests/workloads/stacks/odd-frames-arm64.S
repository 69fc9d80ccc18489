/* Frames as hand-written arm64 code makes them. All but plt_stub call their argument. */

.macro function name
	.globl \name
	.type \name, %function
\name:
.endm

	.text

function base_in_register
	.cfi_startproc
	stp x19, x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_offset x19, -16
	.cfi_offset x30, -8
	mov x19, sp
	.cfi_def_cfa_register x19
	sub x9, sp, #200
	and sp, x9, #-64
	blr x0
	mov sp, x19
	.cfi_def_cfa_register sp
	ldp x19, x30, [sp], #16
	.cfi_adjust_cfa_offset -16
	.cfi_restore x19
	.cfi_restore x30
	ret
	.cfi_endproc
	.size base_in_register, . - base_in_register

/* The old stack pointer is kept in the aligned frame. */
function base_in_memory
	.cfi_startproc
	str x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_offset x30, -16
	mov x9, sp
	.cfi_def_cfa_register x9
	sub x10, sp, #128
	and sp, x10, #-64
	str x9, [sp, #8]
	/* def_cfa_expression: breg31 +8, deref, plus_uconst 16 */
	.cfi_escape 0x0f, 5, 0x8f, 8, 0x06, 0x23, 16
	blr x0
	ldr x9, [sp, #8]
	mov sp, x9
	.cfi_def_cfa sp, 16
	ldr x30, [sp], #16
	.cfi_adjust_cfa_offset -16
	.cfi_restore x30
	ret
	.cfi_endproc
	.size base_in_memory, . - base_in_memory

/* It hides its return address in a register, and lays a false frame for any walk that guesses. */
function without_rules
	stp x19, x29, [sp, #-32]!
	mov x19, x30
	adr x30, decoy + 4
	add x29, sp, #16
	stp x29, x30, [sp, #16]
	blr x0
	mov x30, x19
	ldp x19, x29, [sp], #32
	ret
	.size without_rules, . - without_rules

function decoy
	nop
	ret
	.size decoy, . - decoy

/* As usual on arm64, the frame pointer is not at the top of the frame. */
function frame_pointer_only
	stp x29, x30, [sp, #-48]!
	mov x29, sp
	mov x9, #32
	sub sp, sp, x9
	blr x0
	mov sp, x29
	ldp x29, x30, [sp], #48
	ret
	.size frame_pointer_only, . - frame_pointer_only

/* Only a branch can name a stub, so this decodes one, and then the stub's adrp and ldr. */
function plt_stub
	adr x1, 1f
	ldr w2, [x1]
	sbfx x2, x2, #0, #26
	add x1, x1, x2, lsl #2
	ldp w2, w3, [x1]
	sbfx x4, x2, #5, #19
	ubfx x2, x2, #29, #2
	add x4, x2, x4, lsl #2
	and x5, x1, #-4096
	add x5, x5, x4, lsl #12
	ubfx x3, x3, #10, #12
	add x5, x5, x3, lsl #3
	str x5, [x0]
	mov x0, x1
	ret
1:	b pthread_testcancel
	.size plt_stub, . - plt_stub

	.section .note.GNU-stack, "", %progbits
