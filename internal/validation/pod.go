package validation

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Kubernetes does not publish its pod validation as a library, so this file repeats the part that a
// config's pod fields can break.

const (
	maxSysctlName      = 253
	maxAppArmorProfile = 4095
	localhostProfile   = "Localhost"
)

var sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)

func checkPodOptions(r *report, pod *v1alpha1.PodOptions) {
	path := specPath.Child("pod")
	checkTolerations(r, path.Child("tolerations"), pod.Tolerations)
	checkOptionalReference(r, path.Child("priorityClassName"), pod.PriorityClassName)
	checkOptionalReference(r, path.Child("serviceAccountName"), pod.ServiceAccountName)
	if pod.SecurityContext != nil {
		checkSecurityContext(r, path.Child("securityContext"), pod.SecurityContext)
	}
}

// checkChoice passes a nil value.
func checkChoice[T ~string](r *report, path *field.Path, value *T, choices ...string) {
	if value != nil && !slices.Contains(choices, string(*value)) {
		r.fault(RulePodOptions, path, "must be one of "+strings.Join(choices, ", "), string(*value))
	}
}

func checkTolerations(r *report, path *field.Path, tolerations []corev1.Toleration) {
	for i, toleration := range tolerations {
		path, key := path.Index(i), toleration.Key
		if key != "" && !isLabelKey(key) {
			r.fault(RuleLabelSyntax, path.Child("key"), keySyntax, key)
		}
		switch toleration.Operator {
		case corev1.TolerationOpExists:
			if toleration.Value != "" {
				r.fault(RulePodOptions, path.Child("value"), "must be empty when operator is Exists", key)
			}
		case corev1.TolerationOpEqual, "":
			if key == "" {
				r.fault(RulePodOptions, path.Child("operator"), "must be Exists when key is empty")
			}
			if !isLabelValue(toleration.Value) {
				r.fault(RuleLabelSyntax, path.Child("value"), labelValueSyntax, key, toleration.Value)
			}
		default:
			checkChoice(r, path.Child("operator"), &toleration.Operator, "Equal", "Exists")
		}
		if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
			r.fault(RulePodOptions, path.Child("effect"), "must be NoExecute when tolerationSeconds is set", key)
		} else if toleration.Effect != "" {
			checkChoice(r, path.Child("effect"), &toleration.Effect, "NoSchedule", "PreferNoSchedule", "NoExecute")
		}
	}
}

func checkSecurityContext(r *report, path *field.Path, context *corev1.PodSecurityContext) {
	checkID(r, path.Child("runAsUser"), context.RunAsUser)
	checkID(r, path.Child("runAsGroup"), context.RunAsGroup)
	checkID(r, path.Child("fsGroup"), context.FSGroup)
	for i := range context.SupplementalGroups {
		checkID(r, path.Child("supplementalGroups").Index(i), &context.SupplementalGroups[i])
	}
	if context.RunAsNonRoot != nil && *context.RunAsNonRoot && context.RunAsUser != nil && *context.RunAsUser == 0 {
		r.fault(RulePodOptions, path.Child("runAsUser"), "may not be 0 when runAsNonRoot is true")
	}
	checkChoice(r, path.Child("fsGroupChangePolicy"), context.FSGroupChangePolicy, "OnRootMismatch", "Always")
	checkChoice(r, path.Child("supplementalGroupsPolicy"), context.SupplementalGroupsPolicy, "Merge", "Strict")
	checkChoice(r, path.Child("seLinuxChangePolicy"), context.SELinuxChangePolicy, "Recursive", "MountOption")
	if profile := context.SeccompProfile; profile != nil {
		checkProfile(r, path.Child("seccompProfile"), string(profile.Type), profile.LocalhostProfile, seccompProblem)
	}
	if profile := context.AppArmorProfile; profile != nil {
		checkProfile(r, path.Child("appArmorProfile"), string(profile.Type), profile.LocalhostProfile, appArmorProblem)
	}
	seen := map[string]bool{}
	for i, sysctl := range context.Sysctls {
		path := path.Child("sysctls").Index(i).Child("name")
		if len(sysctl.Name) > maxSysctlName || !sysctlName.MatchString(sysctl.Name) {
			r.fault(RulePodOptions, path, "must be a sysctl's name, such as net.core.somaxconn", sysctl.Name)
		} else if seen[sysctl.Name] {
			r.fault(RulePodOptions, path, "may be listed only once", sysctl.Name)
		}
		seen[sysctl.Name] = true
	}
	if context.WindowsOptions != nil {
		r.fault(RulePodOptions, path.Child("windowsOptions"), "may not be set: Valkey runs on Linux")
	}
}

func checkID(r *report, path *field.Path, id *int64) {
	if id == nil {
		return
	}
	if problems := validation.IsValidUserID(*id); len(problems) > 0 {
		r.fault(RulePodOptions, path, problems[0], strconv.FormatInt(*id, 10))
	}
}

func checkProfile(r *report, path *field.Path, kind string, file *string, problemOf func(file string) string) {
	checkChoice(r, path.Child("type"), &kind, "RuntimeDefault", localhostProfile, "Unconfined")
	path = path.Child("localhostProfile")
	if (file != nil) != (kind == localhostProfile) {
		r.fault(RulePodOptions, path, "must be set if, and only if, type is Localhost")
	} else if file != nil {
		if problem := problemOf(*file); problem != "" {
			r.fault(RulePodOptions, path, problem, *file)
		}
	}
}

func seccompProblem(file string) string {
	if file == "" || strings.HasPrefix(file, "/") || slices.Contains(strings.Split(file, "/"), "..") {
		return "must be a relative path without '..'"
	}
	return ""
}

func appArmorProblem(profile string) string {
	if profile == "" || len(profile) > maxAppArmorProfile || strings.TrimSpace(profile) != profile {
		return fmt.Sprintf("must be 1 to %d characters with no space at either end", maxAppArmorProfile)
	}
	return ""
}
