//go:build pods

package pods

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// account decides what happens to a payment.
type account string

const (
	ordinary account = "ordinary"
	// stalledInDatabase keeps the ledger at work for as long as it allows.
	stalledInDatabase account = "stalled-in-database"
	// lostBeforeScheme does the same for payments, whatever the ledger allows.
	lostBeforeScheme account = "lost-before-scheme"
)

// startCustomers makes four payments a second from each account, answered or not, until the test ends.
func startCustomers(t *testing.T, gateway string) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	pay := func(from account) {
		body := strings.NewReader(fmt.Sprintf(`{"account": %q, "euroCents": 100}`, from))
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, gateway+"/payments", body) // The address is the proxy's own.
		if response, err := http.DefaultClient.Do(request); err == nil {                                  // The proxy keeps the record.
			response.Body.Close()
		}
	}
	running.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(250 * time.Millisecond) {
			for _, from := range []account{ordinary, stalledInDatabase, lostBeforeScheme} {
				running.Go(func() { pay(from) })
			}
		}
	})
}
