# The packages for other languages. Each folder's own .mk file adds its test-LANGUAGE target.

BINDING_RULES := $(wildcard bindings/*/*.mk)
include $(BINDING_RULES)

.PHONY: test-bindings
test-bindings:
	@status=0; for language in $(notdir $(patsubst %/,%,$(dir $(BINDING_RULES)))); do \
		$(MAKE) --no-print-directory test-$$language || status=1; \
	done; exit $$status
