package settings

import (
	"encoding/json"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Stamps is the checksum annotation of a pod template: for each ConfigMap, what
// it held when the template was last rolled. A ConfigMap changes in place, so
// nothing else could tell which values an old pod started with.
type Stamps map[string]Stamp

// Stamp is one ConfigMap's checksum, and those of its values that are numbers.
type Stamp struct {
	Checksum string `json:"checksum"`
	// Revision tells apart two times at which the ConfigMap held the same.
	Revision int               `json:"revision,omitempty"`
	Numbers  map[string]string `json:"numbers,omitempty"`
}

func readStamps(pod *objects.Pod) Stamps {
	var stamps Stamps
	if text := pod.Annotations.Get(v1alpha1.ChecksumAnnotation); text == "" || json.Unmarshal([]byte(text), &stamps) != nil || stamps == nil {
		return Stamps{}
	}
	return stamps
}

// stamp covers the budget's variables only: other keys are not ours to restart for.
func (t *ConfigMapTarget) stamp() Stamp {
	stamp := Stamp{Revision: t.revision}
	values := map[string]string{}
	for i := range t.Settings {
		if text, known := t.Settings[i].Next(); known && !t.Settings[i].withheld {
			if values[t.Settings[i].Name] = text; Printable(text) == text {
				put(&stamp.Numbers, t.Settings[i].Name, text)
			}
		}
	}
	stamp.Checksum = digest(mustJSON(values))
	return stamp
}

// needsStamp is false for a container that does not take the ConfigMap, since a restart would bring it nothing.
func (t *Target) needsStamp() bool {
	if !t.References() || t.ConfigMap.Blocked != "" {
		return false
	}
	has, wanted := readStamps(&t.Workload.Pod)[t.ConfigMap.Name], t.ConfigMap.stamp()
	return has.Checksum != wanted.Checksum || has.Revision < wanted.Revision
}
