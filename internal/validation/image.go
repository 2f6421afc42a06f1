package validation

import (
	_ "crypto/sha256" // a digest parses only if its algorithm is linked
	"strings"

	"github.com/distribution/reference"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

const (
	oldestMajor     = 9
	cannotMoveSlots = "Valkey 9.0.0 cannot move slots once the default user is shut; use a later release"
)

var (
	versionPath  = specPath.Child("version")
	firstRelease = engine.Version{Major: oldestMajor}
)

// checkImage parses the reference with the kubelet's own library.
func checkImage(r *report, image *v1alpha1.ValkeyImageSpec) {
	if parsed, err := reference.ParseNormalizedNamed(image.Repository); err != nil || !reference.IsNameOnly(parsed) {
		r.fault(RuleImageReference, specPath.Child("repository"),
			"must be a lower-case image name with no scheme, tag or digest, such as valkey/valkey", image.Repository)
	}
	if _, err := reference.Parse("valkey:" + image.Tag); err != nil || strings.Contains(image.Tag, "/") {
		r.fault(RuleImageReference, specPath.Child("tag"),
			"must be an image tag such as 9.0.3, optionally followed by @sha256: and 64 hex digits", image.Tag)
	} else if image.Tag == "latest" {
		r.warn(RuleLatestTag, specPath.Child("tag"), `with "latest", pods of one cluster may run different versions; pin a release`)
	}

	switch version, ok := engine.ParseVersion(image.Version); {
	case !ok:
		r.warn(RuleImageVersion, versionPath, "is not a version such as 9.0.3, so settings and roles are not checked against it")
	case version.Major < oldestMajor:
		r.fault(RuleImageVersion, versionPath, "must be 9 or later: older servers cannot move slots atomically", image.Version)
	case isFirstRelease(image.Version):
		r.warn(RuleSlotMigration, versionPath, cannotMoveSlots)
	case version == firstRelease && isFirstRelease(image.Tag):
		r.warn(RuleSlotMigration, specPath.Child("tag"), cannotMoveSlots)
	}

	for i, name := range image.PullSecrets {
		checkReference(r, specPath.Child("pullSecrets").Index(i), name)
	}
}

// isFirstRelease is true if a version or tag spells out 9.0.0. "9" and "9.0" parse alike, but may be any patch.
func isFirstRelease(text string) bool {
	text, _, _ = strings.Cut(text, "@")
	version, _ := engine.ParseVersion(text)
	return version == firstRelease && strings.Contains(text, firstRelease.String())
}

// ReleaseOf reads an image's declared version. Text that does not tell the release, such as "9", gives
// the zero Version, which the catalogue takes as any release.
func ReleaseOf(text string) engine.Version {
	version, ok := engine.ParseVersion(text)
	afterMajor := strings.TrimLeft(text, "vV0123456789")
	if !ok || version.Major < oldestMajor || !strings.HasPrefix(afterMajor, ".") {
		return engine.Version{}
	}
	return version
}
