package evaluate

import "timeoutbudget.dev/timeoutbudget/internal/chain"

func (o *observer) noteUndeclared(*chain.Service, string, string) {}
