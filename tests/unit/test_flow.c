#include "unit.h"
#include "unwind/flow.h"

#define LOST FLOW_UNKNOWN
#define DOUBT LOST, LOST, LOST, LOST
#define FIRST INT32_MIN, 0, 0, 0

/* An instruction in hexadecimal, and the frame just before it. arm64's are words. */
struct line {
	const char *code;
	int32_t sp, fp, saved_fp, saved_return;
};

static bool has_symbol(void *is_stripped, uint32_t offset)
{
	return !offset && !*(bool *)is_stripped;
}

static size_t assemble(const struct flow_machine *machine, const char *text, uint8_t *bytes)
{
	size_t size = strlen(text) / 2;

	for (size_t i = 0; i < size; i++)
		bytes[machine == &arm64_machine ? size - 1 - i : i] =
			strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return size;
}

static void assert_frames(const struct flow_machine *machine, bool is_stripped,
			  const struct line *lines)
{
	uint8_t bytes[512];
	uint32_t offsets[64], size = 0;

	for (size_t i = 0; lines[i].code; i++) {
		offsets[i] = size;
		size += assemble(machine, lines[i].code, bytes + size);
	}

	flow_rows rows =
		flow_follow(machine, &(struct flow_code){ bytes, size, has_symbol, &is_stripped });

	for (size_t i = 0; lines[i].code; i++) {
		struct flow_frame frame =
			rows.items[array_count_up_to(&rows, offset, offsets[i]) - 1].frame;
		struct line found = frame.is_first
					    ? (struct line){ lines[i].code, FIRST }
					    : (struct line){ lines[i].code, frame.sp, frame.fp,
							     frame.saved_fp, frame.saved_return };

		if (memcmp(&found, &lines[i], sizeof(found)) != 0)
			fail_msg("line %zu has %d, %d, %d, %d", i + 1, found.sp, found.fp,
				 found.saved_fp, found.saved_return);
	}
	array_free(&rows);
}

#define assert_x86(...) assert_frames(&x86_machine, true, (struct line[]){ __VA_ARGS__, {} })
#define assert_arm64(...) assert_frames(&arm64_machine, false, (struct line[]){ __VA_ARGS__, {} })

TEST(a_frame_is_known_from_prologue_to_epilogue_and_on_a_way_around_them)
{
	assert_x86({ "7411", 8, LOST, 0, 8 },		/* je, the last */
		   { "55", 8, LOST, 0, 8 },		/* push %rbp */
		   { "4889e5", 16, LOST, 16, 8 },	/* mov %rsp, %rbp */
		   { "4829c4", 16, 16, 16, 8 },		/* sub %rax, %rsp */
		   { "62f17c481006", LOST, 16, 16, 8 }, /* vmovups (%rsi), %zmm0 */
		   { "ffd7", LOST, 16, 16, 8 },		/* call *%rdi */
		   { "c9", LOST, 16, 16, 8 },		/* leave */
		   { "c3", 8, LOST, 0, 8 },		/* ret */
		   { "c3", 8, LOST, 0, 8 });		/* ret */
	assert_arm64({ "b4000120", 0, LOST, 0, 0 },	/* cbz x0, the last */
		     { "a9bd7bfd", 0, LOST, 0, 0 },	/* stp x29, x30, [sp, #-48]! */
		     { "910003fd", 48, LOST, 48, 40 },	/* mov x29, sp */
		     { "cb2963ff", 48, 48, 48, 40 },	/* sub sp, sp, x9 */
		     { "d63f0000", LOST, 48, 48, 40 },	/* blr x0 */
		     { "910003bf", LOST, 48, 48, 40 },	/* mov sp, x29 */
		     { "a8c37bfd", 48, 48, 48, 40 },	/* ldp x29, x30, [sp], #48 */
		     { "d50323bf", 0, LOST, 0, 0 },	/* autiasp */
		     { "d65f03c0", 0, LOST, 0, 0 },	/* ret */
		     { "d65f03c0", 0, LOST, 0, 0 });	/* ret */
}

TEST(a_return_address_may_be_saved_alone)
{
	assert_arm64({ "d14007ff", 0, LOST, 0, 0 },	  /* sub sp, sp, #4096 */
		     { "f90007fe", 4096, LOST, 0, 0 },	  /* str x30, [sp, #8] */
		     { "94000100", 4096, LOST, 0, 4088 }, /* bl */
		     { "f94007fe", 4096, LOST, 0, 4088 }, /* ldr x30, [sp, #8] */
		     { "914007ff", 4096, LOST, 0, 0 },	  /* add sp, sp, #4096 */
		     { "14000100", 0, LOST, 0, 0 });	  /* b, to another function */
}

TEST(a_call_loses_a_return_address_that_was_not_saved)
{
	assert_arm64({ "94000100", 0, LOST, 0, 0 },    /* bl */
		     { "d503233f", 0, LOST, 0, LOST }, /* paciasp */
		     { "14000100", 0, LOST, 0, LOST });
}

TEST(a_loop_that_moves_the_stack_pointer_loses_it)
{
	assert_arm64({ "d503233f", 0, LOST, 0, 0 },	/* paciasp */
		     { "d10043ff", LOST, LOST, 0, 0 },	/* sub sp, sp, #16 */
		     { "54ffffe1", LOST, LOST, 0, 0 }); /* b.ne, back */
}

TEST(the_cases_of_a_switch_get_its_frame_and_the_next_function_does_not)
{
	assert_x86({ "53", 8, LOST, 0, 8 },    /* push %rbx */
		   { "7702", 16, LOST, 0, 8 }, /* ja, over the next */
		   { "ffe0", 16, LOST, 0, 8 }, /* jmp *%rax */
		   { "5b", 16, LOST, 0, 8 },   /* pop %rbx */
		   { "c3", 8, LOST, 0, 8 },    /* ret */
		   { "31c0", 16, LOST, 0, 8 }, /* xor %eax, %eax */
		   { "ebfa", 16, LOST, 0, 8 }, /* jmp, to the pop */
		   { "31c0", 8, LOST, 0, 8 },  /* xor %eax, %eax */
		   { "c3", 8, LOST, 0, 8 });   /* ret */
}

TEST(a_call_that_does_not_return_gives_the_next_function_no_frame)
{
	assert_x86({ "50", 8, LOST, 0, 8 },	     /* push %rax */
		   { "e800001000", 16, LOST, 0, 8 }, /* call abort */
		   { "55", 8, LOST, 0, 8 },	     /* push %rbp */
		   { "ffd7", 16, LOST, 16, 8 },	     /* call *%rdi */
		   { "5d", 16, LOST, 16, 8 },	     /* pop %rbp */
		   { "c3", 8, LOST, 0, 8 });	     /* ret */
}

TEST(what_nothing_bears_out_or_something_contradicts_stays_in_doubt)
{
	assert_x86({ "31c0", DOUBT }, { "ffe0", DOUBT });		 /* xor; jmp *%rax */
	assert_x86({ "5b", DOUBT }, { "c3", DOUBT });			 /* pop; ret */
	assert_x86({ "53", DOUBT }, { "c3", DOUBT });			 /* push; ret */
	assert_x86({ "e800001000", DOUBT }, { "ebf9", DOUBT });		 /* a call with no frame */
	assert_x86({ "31ed", DOUBT }, { "5f", DOUBT }, { "c3", DOUBT }); /* it is no first frame */
}

TEST(the_first_frame_of_a_program_and_of_a_thread_is_known_by_its_code)
{
	assert_x86({ "4831ed", 8, LOST, 0, 8 },	     /* xor %rbp, %rbp */
		   { "4883e4f0", 8, LOST, LOST, 8 }, /* and $-16, %rsp */
		   { "e800001000", FIRST });	     /* call */
	assert_x86({ "31ed", 8, LOST, 0, 8 },	     /* xor %ebp, %ebp */
		   { "5f", 8, LOST, LOST, 8 },	     /* pop %rdi */
		   { "41ffd1", FIRST });	     /* call *%r9 */
	assert_arm64({ "a8c103e1", 0, LOST, 0, 0 },  /* ldp x1, x0, [sp], #16 */
		     { "d63f0020", FIRST });	     /* blr x1 */
}

static size_t performed;

static void count_and_perform(struct flow_frame *frame, const uint8_t *code, size_t size)
{
	performed++;
	x86_machine.perform(frame, code, size);
}

TEST(many_ways_into_one_long_dead_end_cost_no_more_than_their_length)
{
	enum {
		WAYS = 4000,
		JUMP_SIZE = 5,
		SIZE = 2 * WAYS * JUMP_SIZE
	};
	cleanup_free uint8_t *bytes = memset(must(malloc(SIZE)), 0xf8, SIZE); /* clc */
	struct flow_machine machine = x86_machine;

	for (int32_t i = 0; i < WAYS; i++) {
		bytes[(size_t)i * JUMP_SIZE] = 0xe9;
		memcpy(bytes + (size_t)i * JUMP_SIZE + 1, &(int32_t){ (WAYS - i - 1) * JUMP_SIZE },
		       4);
	}
	machine.perform = count_and_perform;

	flow_rows rows = flow_follow(
		&machine, &(struct flow_code){ bytes, SIZE, has_symbol, &(bool){ true } });

	assert_in_range(performed, SIZE, 40 * SIZE);
	assert_int_equal(rows.count, 1);
	array_free(&rows);
}

TEST(a_large_frame_has_its_size_in_a_register_on_arm64)
{
	assert_arm64({ "d284ba0c", 0, LOST, 0, 0 },	  /* mov x12, #9680 */
		     { "cb2c63ff", 0, LOST, 0, 0 },	  /* sub sp, sp, x12 */
		     { "f90003fe", 9680, LOST, 0, 0 },	  /* str x30, [sp] */
		     { "d63f0020", 9680, LOST, 0, 9680 }, /* blr x1 */
		     { "d284ba0c", 9680, LOST, 0, 9680 }, /* mov x12, #9680 */
		     { "f94003fe", 9680, LOST, 0, 9680 }, /* ldr x30, [sp] */
		     { "8b2c63ff", 9680, LOST, 0, 0 },	  /* add sp, sp, x12 */
		     { "d65f03c0", 0, LOST, 0, 0 });	  /* ret */
}

RUN_TESTS(cmocka_unit_test(a_large_frame_has_its_size_in_a_register_on_arm64),
	  cmocka_unit_test(a_frame_is_known_from_prologue_to_epilogue_and_on_a_way_around_them),
	  cmocka_unit_test(a_return_address_may_be_saved_alone),
	  cmocka_unit_test(a_call_loses_a_return_address_that_was_not_saved),
	  cmocka_unit_test(a_loop_that_moves_the_stack_pointer_loses_it),
	  cmocka_unit_test(the_cases_of_a_switch_get_its_frame_and_the_next_function_does_not),
	  cmocka_unit_test(a_call_that_does_not_return_gives_the_next_function_no_frame),
	  cmocka_unit_test(what_nothing_bears_out_or_something_contradicts_stays_in_doubt),
	  cmocka_unit_test(the_first_frame_of_a_program_and_of_a_thread_is_known_by_its_code),
	  cmocka_unit_test(many_ways_into_one_long_dead_end_cost_no_more_than_their_length))
