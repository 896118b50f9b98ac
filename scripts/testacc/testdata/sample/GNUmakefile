lab-binaries:
	mkdir -p bin && cp internal/acceptance/input bin/provider
	$(SAMPLE_AFTER_BUILD)
