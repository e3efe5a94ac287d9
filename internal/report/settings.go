package report

import (
	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// Destination is a place that a service's variables go to, or would.
type Destination struct {
	Title     string
	Variables []Assignment
}

// Assignment is a variable's wanted value, and how the present one stands to it.
type Assignment struct {
	Name, Value string
	// State is empty if the variable has the value.
	State string
}

// SettingsTitle says whether the settings are delivered.
func SettingsTitle(result *evaluate.Result) string {
	switch {
	case !result.Valid():
		return "Settings: not delivered while the spec has an error; the last good values stay"
	case result.Mode() == v1alpha1.ModeAudit:
		return "Settings that Enforce mode would write"
	default:
		return "Settings"
	}
}

// Destinations returns every service's variables, by where they go.
func Destinations(result *evaluate.Result) (all []Destination) {
	if len(result.Graph.Obstacles) > 0 {
		return nil
	}
	for _, service := range result.Services {
		before := len(all)
		add := func(title string, found []settings.Setting) {
			destination := Destination{Title: service.Name + ": " + title}
			for i := range found {
				destination.Variables = append(destination.Variables, Assignment{found[i].Name, found[i].Value, stateOf(&found[i])})
			}
			all = append(all, destination)
		}
		for _, configMap := range service.ConfigMaps {
			add(configMap.String(), configMap.Settings)
		}
		for _, target := range service.Targets {
			switch {
			case target.Inject != v1alpha1.InjectEnv:
			case target.Workload.IsPlaceholder:
				all = append(all, planned(service, target.Workload.String()+", which is not in the input"))
			default:
				add(target.Workload.String()+", container "+target.Container, target.Settings)
			}
		}
		switch {
		case len(all) > before:
		case len(service.Unreached) > 0:
			all = append(all, planned(service, service.Unreached[0]))
		case len(service.Calls) > 0 || len(service.Spec.Env) > 0:
			all = append(all, planned(service, "no workload is written"))
		}
	}
	return all
}

func planned(service evaluate.Service, title string) Destination {
	destination := Destination{Title: service.Name + ": " + title}
	for _, variable := range service.Variables {
		destination.Variables = append(destination.Variables, Assignment{Name: variable.Name, Value: variable.Value})
	}
	return destination
}

func stateOf(setting *settings.Setting) string {
	present := "not set"
	if setting.Present.Set {
		present = "now " + clients.Printable(setting.Present.Text)
	}
	switch {
	case setting.State == settings.Current:
		return ""
	case setting.State == settings.Unreached:
		return "left out, since a container has its own"
	case setting.State == settings.Contested:
		return present + "; budget " + setting.Conflict.Budget + " wants another value"
	case setting.State == settings.Refused:
		return present + "; needs the annotation " + v1alpha1.AcceptFromAnnotation
	case setting.State == settings.MayShadowSecret:
		return "a Secret may set it; needs the annotation " + v1alpha1.NotInSecretsAnnotation
	case setting.State == settings.Unusable:
		return "left out, since the callee would refuse it"
	case setting.State != settings.Foreign:
		return present
	case setting.Present.Hidden != "":
		return "set from " + setting.Present.Hidden
	case setting.Overridden():
		return present + "; set by someone else, and left alone"
	default:
		return "someone else sets the same"
	}
}

func settingLines(result *evaluate.Result) (lines []string) {
	for _, destination := range Destinations(result) {
		lines = append(lines, textfmt.OneLine(destination.Title))
		for _, variable := range destination.Variables {
			line := "  " + variable.Name + "=" + variable.Value
			if variable.State != "" {
				line += "  (" + textfmt.OneLine(variable.State) + ")"
			}
			lines = append(lines, line)
		}
	}
	return lines
}
