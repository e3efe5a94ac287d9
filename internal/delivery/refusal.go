package delivery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// refusers finds who refused a request in the words that the API server itself puts first.
var refusers = []struct {
	pattern *regexp.Regexp
	says    string
}{
	{regexp.MustCompile(`^admission webhook "([-a-z0-9.]+)" denied`), "the admission webhook $1 refused it"},
	{regexp.MustCompile(`^Internal error occurred: failed calling webhook "([-a-z0-9.]+)"`), "the admission webhook $1 could not be called"},
	{regexp.MustCompile(`^\S+ "[^"]+" is forbidden: (\w+AdmissionPolicy|policy) '([-a-z0-9.]+)'`), "the $1 $2 refused it"},
	{regexp.MustCompile(`^\S+(?: "[^"]+")? is forbidden: User "[^"]+" cannot (\w+) resource "(\w+)"`), "there is no permission to $1 $2"},
	{regexp.MustCompile(`^\S+ "[^"]+" is forbidden: exceeded quota: ([-a-z0-9.]+),`), "the ResourceQuota $1 refused it"},
}

// Refusal says who refused a request, and with which code. It never repeats their text, which
// may quote any part of a workload in any encoding, so that no masking could be complete.
func Refusal(err error) string {
	failure, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "the API server did not answer in time"
	case !answered:
		return "the API server could not be reached"
	}
	status := failure.Status()
	who := "the API server refused it"
	for _, refuser := range refusers {
		if found := refuser.pattern.FindString(status.Message); found != "" {
			who = refuser.pattern.ReplaceAllString(found, refuser.says)
			break
		}
	}
	return fmt.Sprintf("%s (%s)", who, strings.TrimSpace(fmt.Sprint(status.Code, " ", http.StatusText(int(status.Code)))))
}
