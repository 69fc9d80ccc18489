/* One hall of maze.c: 10,000 functions, each of which calls its second argument with its first. */

	.macro room
	.p2align 4
	.type room_\@, %function
room_\@:
	.cfi_startproc
#ifdef __x86_64__
	push %rbx
	.cfi_def_cfa_offset 16
	.fill 62, 1, 0x90
	call *%rsi
	pop %rbx
	.cfi_def_cfa_offset 8
#else
	str x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -16
	.fill 16, 4, 0xd503201f
	blr x1
	ldr x30, [sp], 16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
#endif
	ret
	.cfi_endproc
	.size room_\@, . - room_\@
	.endm

	.text
	.globl room_0, room_1
	.rept 10000
	room
	.endr

	.section .note.GNU-stack, "", %progbits
