package reader

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

// Readers build every fix with the functions of this file.

// maxJoined keeps a fix readable where many rules need the same change.
const maxJoined = 5

// Nowhere is the place of a fix that concerns no object. Reports then point at the budget's entry.
var Nowhere chain.Place

// Manual is a fix that takes a person's judgement, or a new object.
func Manual(at chain.Place, format string, args ...any) chain.Advice {
	return chain.Advice{Text: fmt.Sprintf(format, args...), At: at}
}

// CheckByHand is the fix for a proxy, or a setting, that no reader understands.
func CheckByHand(at chain.Place) chain.Advice {
	return Manual(at, "check its timeouts and retries by hand, then waive NotObserved for this service")
}

// Set gives the field a value, written as YAML.
func (f Field) Set(value string) chain.Advice {
	return Manual(f.Place(), "set %s to %s in %s %s", f.Name, value, f.Object, f.Parent)
}

// Remove takes the field out.
func (f Field) Remove() chain.Advice {
	return Manual(f.Place(), "remove %s from %s %s", f.Name, f.Object, f.Parent)
}

// RemoveKeys takes several fields out of the field's block.
func (f Field) RemoveKeys(names []string) chain.Advice {
	return Manual(f.At(names[0]).Place(), "remove %s from %s %s", strings.Join(names, " and "), f.Object, f.Parent)
}

// RemoveItem takes items out of the field's value, which is a list or a block.
func (f Field) RemoveItem(items ...string) chain.Advice {
	return Manual(f.Place(), "remove %s from %s in %s %s", strings.Join(items, " and "), f.Name, f.Object, f.Parent)
}

// AddItem adds an item to the field's list.
func (f Field) AddItem(item string) chain.Advice { return Manual(f.Place(), "add %s to %s", item, f) }

// AlsoRemove extends a fix to remove fields beside the one that it sets.
func AlsoRemove(fix chain.Advice, names []string) chain.Advice {
	if len(names) > 0 {
		fix.Text += ", and remove " + strings.Join(names, " and ")
	}
	return fix
}

// SetDuration is the change of a field that holds a duration with a unit.
func (f Field) SetDuration(to int64) chain.Advice { return f.Set(OneUnit(to)) }

// SetRetries is the change of a field that counts attempts without the first.
func (f Field) SetRetries(attempts int64) chain.Advice {
	return f.Set(strconv.FormatInt(attempts-1, 10))
}

// Join makes one piece of advice of several. It points where the first does.
func Join(all ...chain.Advice) chain.Advice {
	joined, seen := all[0], sets.New(all[0].Text)
	for _, advice := range all[1:] {
		if seen.Has(advice.Text) || strings.Contains(joined.Text, advice.Text) {
			continue
		}
		seen.Insert(advice.Text)
		if len(seen) <= maxJoined {
			joined.Text += ", and " + advice.Text
		}
	}
	if more := len(seen) - maxJoined; more > 0 {
		joined.Text += fmt.Sprintf(", and likewise in %d more", more)
	}
	return joined
}

// OneUnit writes milliseconds in the only form that every proxy takes: one
// integer of at most five digits, and one unit. It rounds up where it must.
func OneUnit(value int64) string {
	const largest = 99999
	if value%int64(chain.Second) != 0 && value <= largest {
		return strconv.FormatInt(value, 10) + "ms"
	}
	seconds := WholeSeconds(value)
	if seconds <= largest {
		return strconv.FormatInt(seconds, 10) + "s"
	}
	return strconv.FormatInt((seconds+3599)/3600, 10) + "h"
}

// Quoted writes a number as an annotation holds it.
func Quoted(number int64) string { return strconv.Quote(strconv.FormatInt(number, 10)) }

// WholeSeconds rounds milliseconds up.
func WholeSeconds(value int64) int64 { return int64(chain.Millis(value).CeilSeconds() / chain.Second) }
