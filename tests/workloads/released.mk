# The first release, built from the repository's history, for the tests of compatibility.

FIRST_RELEASE := bf1a8fe

.PHONY: released
released: $(BUILD)/released/ctbpf

# Without the history, as in a tarball, nothing is built and those tests say so.
$(BUILD)/released/ctbpf:
	if git cat-file -e $(FIRST_RELEASE) 2>/dev/null; then \
		rm -rf $(@D) && mkdir -p $(@D)/tree && \
		git archive $(FIRST_RELEASE) | tar -x -C $(@D)/tree && \
		$(MAKE) -C $(@D)/tree BUILD=build CFLAGS=-O0 static && \
		mv $(@D)/tree/build/static/ctbpf $@ && rm -rf $(@D)/tree; \
	fi
