package delivery

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// obstacles returns what no amount of waiting would deliver.
func obstacles(result *evaluate.Result) (holds []Hold) {
	for _, service := range result.Services {
		if ownership.InjectOf(service.Service) == v1alpha1.InjectNone {
			continue
		}
		for _, unreached := range service.Unreached {
			holds = append(holds, holdf(WorkloadUnreached, "%s", unreached))
		}
		for _, configMap := range service.ConfigMaps {
			if configMap.Blocked != "" {
				holds = append(holds, holdf(ConfigMapBlocked, "%s is not written: %s", configMap.Ref, configMap.Blocked))
			}
			holds = append(holds, undecided(configMap.Ref, configMap.Settings)...)
		}
		for _, target := range service.Targets {
			holds = append(holds, obstaclesAt(target)...)
		}
	}
	return holds
}

func obstaclesAt(target *settings.Target) []Hold {
	lacksOwnVariable := func(s settings.Setting) bool { return s.State == settings.Unreached && s.Native }
	switch ref := target.Workload.Ref; {
	case !target.Writable():
		return nil
	case target.Unreadable != "":
		return []Hold{holdf(WorkloadUnreached, "%s is not written, since its ConfigMaps cannot be read: %s", ref, target.Unreadable)}
	case target.ConfigMap == nil:
		return undecided(ref, target.Settings)
	case !target.References() || slices.ContainsFunc(target.Settings, lacksOwnVariable):
		return []Hold{holdf(ConfigMapNotReferenced, "%s does not take its settings from %s", ref, target.ConfigMap.Ref)}
	default:
		return nil
	}
}

func undecided(ref objects.Ref, all []settings.Setting) (holds []Hold) {
	for _, setting := range all {
		switch setting.State {
		case settings.Refused:
			holds = append(holds, holdf(NoConsent, "%s is not written, since %s needs the workload's annotation %s", ref, setting.Name, v1alpha1.AcceptFromAnnotation))
		case settings.Contested:
			holds = append(holds, holdf(SettingConflict, "%s is not written while budget %s wants another value for %s", ref, setting.Conflict.Budget, setting.Name))
		case settings.MayShadowSecret:
			holds = append(holds, holdf(SecretMaySet, "%s is not written, since a Secret may set %s. If none does, list it in the workload's annotation %s", ref, setting.Name, v1alpha1.NotInSecretsAnnotation))
		}
	}
	return holds
}

// overrides returns the written workloads that have someone else's value.
func overrides(result *evaluate.Result) (holds []Hold) {
	for _, target := range slices.Concat(writtenTargets(result)...) {
		if i := slices.IndexFunc(target.Settings, func(s settings.Setting) bool { return s.Overridden() }); i >= 0 {
			holds = append(holds, holdf(SettingOverridden, "%s has someone else's value for %s", target.Workload.Ref, target.Settings[i].Name))
		}
	}
	return holds
}
