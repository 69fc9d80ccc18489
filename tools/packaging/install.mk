# `make install`, `make deb`, `make image` and `make docs`.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SHARE := $(DESTDIR)$(PREFIX)/share
UNITS := $(DESTDIR)$(PREFIX)/lib/systemd/system
VERSION := $(shell sed -n 's/.*define VERSION "\(.*\)"/\1/p' src/base/version.h)

.PHONY: install uninstall deb image docs

$(BUILD)/ctbpf.1: $(BUILD)/ctbpf
	$< --manual >$@

docs: $(BUILD)/ctbpf
	$< --manual=markdown >docs/commands.md

install: $(BUILD)/ctbpf $(BUILD)/static/ctbpf $(BUILD)/ctbpf.1
	install -D $(BUILD)/ctbpf $(DESTDIR)$(BINDIR)/ctbpf
	install -D $(BUILD)/static/ctbpf $(DESTDIR)$(PREFIX)/lib/ctbpf/ctbpf
	install -D -m 644 $(BUILD)/ctbpf.1 $(SHARE)/man/man1/ctbpf.1
	install -D -m 644 tools/packaging/ctbpf.bash $(SHARE)/bash-completion/completions/ctbpf
	install -D -m 644 tools/packaging/_ctbpf $(SHARE)/zsh/$(or $(ZSH_FOLDER),site-functions)/_ctbpf
	install -D -m 644 -t $(SHARE)/doc/ctbpf docs/* tools/packaging/policy.example tools/packaging/alerts.yaml
	for unit in ctbpf ctbpf-export ctbpf-record; do \
		sed 's|@BINDIR@|$(BINDIR)|' tools/packaging/$$unit.service | \
			install -D -m 644 /dev/stdin $(UNITS)/$$unit.service; \
	done

uninstall:
	rm -f $(DESTDIR)$(BINDIR)/ctbpf $(SHARE)/man/man1/ctbpf.1 $(SHARE)/zsh/site-functions/_ctbpf \
		$(SHARE)/bash-completion/completions/ctbpf $(UNITS)/ctbpf.service $(UNITS)/ctbpf-export.service \
		$(UNITS)/ctbpf-record.service
	rm -rf $(DESTDIR)$(PREFIX)/lib/ctbpf $(SHARE)/doc/ctbpf

deb: $(BUILD)/deb.stamp

$(BUILD)/deb.stamp: $(BUILD)/ctbpf $(BUILD)/static/ctbpf $(BUILD)/ctbpf.1 $(wildcard tools/packaging/* docs/*)
	@rm -f $(BUILD)/ctbpf_*.deb
	MAKE='$(MAKE)' tools/packaging/make-deb $(VERSION) $(BUILD)
	@touch $@

image: $(BUILD)/ctbpf
	tools/packaging/make-image $< localhost/ctbpf:$(VERSION) >$(or $(DESTDIR),$(BUILD))/ctbpf-image.tar
