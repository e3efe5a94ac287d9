package manifest

import (
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// limitName matches the names of timeout and retry settings, and likely slips in them.
var limitName = regexp.MustCompile(`(?i)timeout|retr[yi]|attempt|backoff|^(t[ime]{2,4}[out]{2,4}s?|re[tri]{1,3}(y|e?s)|(backend)?request)$`)

// unknownFields returns the paths of the keys under a node that the layout lacks and that look
// like timeout or retry settings. Inside such a setting, every key that it lacks counts.
func unknownFields(node *yaml.Node, layout objects.Shape, path string, inSetting bool) (paths []string) {
	if node == nil || layout == nil {
		return nil
	}
	if node = resolve(node); node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			paths = append(paths, unknownFields(item, layout, path+"["+strconv.Itoa(i)+"]", inSetting)...)
		}
		return paths
	}
	for key, value := range fields(node) {
		inner, known := layout[key.Value]
		if inner != nil {
			paths = append(paths, unknownFields(value, inner, path+"."+key.Value, inSetting || limitName.MatchString(key.Value))...)
		} else if !known && (inSetting || limitName.MatchString(key.Value)) {
			paths = append(paths, path+"."+key.Value)
		}
	}
	return paths
}
