package manifest

import (
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"timeoutbudget.dev/timeoutbudget/internal/manifest/yamlnode"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// limitName matches the names of timeout and retry settings, and likely slips in them.
var limitName = regexp.MustCompile(`(?i)timeout|retr[yi]|attempt|backoff|^(t[ime]{2,4}[out]{2,4}s?|re[tri]{1,3}(y|e?s)|(backend)?request)$`)

// unknownFields returns the keys under a node that the layout lacks and that look like timeout
// or retry settings. Inside such a setting, every key that it lacks counts. The paths start with name.
func unknownFields(name string, node *yaml.Node, layout objects.Shape, inSetting bool) (paths []string) {
	if node == nil || layout == nil {
		return nil
	}
	if node = yamlnode.Resolve(node); node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			for _, path := range unknownFields("", item, layout, inSetting) {
				paths = append(paths, name+"["+strconv.Itoa(i)+"]"+path)
			}
		}
	}
	for key, value := range yamlnode.Fields(node) {
		inner, known := layout[key.Value]
		isSetting := (!known || inner != nil) && (inSetting || limitName.MatchString(key.Value))
		if !known && isSetting {
			paths = append(paths, name+"."+key.Value)
		}
		for _, path := range unknownFields(key.Value, value, inner, isSetting) {
			paths = append(paths, name+"."+path)
		}
	}
	return paths
}
