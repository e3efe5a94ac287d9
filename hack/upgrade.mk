.PHONY: test-upgrade

TAGS := $(TAGS),upgrade

test-upgrade: ## Test that taking over from an earlier operator restarts nothing; needs the git history
	go -C test test -count=1 -tags upgrade -timeout 30m $(TESTFLAGS) ./upgrade
