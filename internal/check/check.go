// Package check serves the rules of package validation to files: it gives manifests the verdict that the API
// server and the webhook would, with no cluster.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/crd"
	"github.com/valkeyoperator/valkey-operator/internal/validation"
)

// Options say what to check. A path is a file, a folder, or "-" for Stdin.
type Options struct {
	// Paths hold the revision to check.
	Paths []string
	// Old holds the previous revision, if the change from it is to be checked too.
	Old   []string
	Stdin io.Reader
}

// Run checks the input. What is wrong with the input is in the report; an error means wrong options.
func Run(options Options) (Report, error) {
	paths := slices.Concat(options.Paths, options.Old)
	if first := slices.Index(paths, stdinPath); first >= 0 && slices.Contains(paths[first+1:], stdinPath) {
		return Report{}, errors.New("standard input (-) may be named only once")
	}
	schemas, err := crd.Load()
	if err != nil {
		return Report{}, err
	}
	return compare(readRevision(schemas, options.Old, options.Stdin), readRevision(schemas, options.Paths, options.Stdin)), nil
}

// commit is the step from one revision to the next.
type commit struct{ before, after *validation.Snapshot }

func compare(previous, current *revision) Report {
	change := commit{before: previous.world(), after: current.world()}
	findings := slices.Clone(current.problems)
	// Several folders, one for each environment, may define one object. Their copies are paired in order.
	stored, written := byIdentity(previous), map[identity][]*manifest{}
	for _, m := range current.manifests {
		var old *manifest
		earlier := written[m.identity]
		if copies := stored[m.identity]; len(copies) > 0 {
			old = copies[min(len(earlier), len(copies)-1)]
		}
		findings = append(findings, change.write(old, m)...)
		if len(earlier) > 0 {
			findings = append(findings, redefinition(earlier[len(earlier)-1], m)...)
		}
		written[m.identity] = append(earlier, m)
	}

	findings = append(findings, previousProblems(previous)...)
	// An object that is missing from a revision with unreadable parts may be in one of them.
	if !slices.ContainsFunc(current.problems, func(f Finding) bool { return f.Severity == Unreadable }) {
		for _, old := range previous.manifests {
			if old.typed != nil && written[old.identity] == nil {
				findings = append(findings, change.remove(old)...)
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return Report{Findings: findings, Checked: len(current.manifests), Skipped: current.skipped}
}

// byIdentity leaves out what no API server could have stored.
func byIdentity(r *revision) map[identity][]*manifest {
	index := map[identity][]*manifest{}
	for _, m := range r.manifests {
		if m.typed != nil {
			index[m.identity] = append(index[m.identity], m)
		}
	}
	return index
}

// write judges a create, or an update from old. Like the API server, it runs no rule after a schema fault.
func (c commit) write(old, m *manifest) []Finding {
	findings := m.unknownFields()
	faults := m.schemaFaults(old)
	for _, fault := range faults {
		findings = append(findings, m.finding(Error, ruleSchema, fault.Field, fault.ErrorBody()))
	}
	if len(faults) > 0 {
		return findings
	}
	request := validation.Request{New: m.typed}
	if old != nil {
		request.Old = old.typed
	}
	verdict := validation.Validate(c.after, request)
	if oldCluster, ok := request.Old.(*v1alpha1.ValkeyCluster); ok && len(verdict.Faults()) == 0 {
		// A cluster also changes through its menu, which a single request does not see.
		verdict = slices.DeleteFunc(verdict, func(f validation.Finding) bool { return f.Rule == validation.RuleImpact })
		verdict = append(verdict, validation.Impact(c.before, c.after, oldCluster, m.typed.(*v1alpha1.ValkeyCluster))...)
	}
	return append(findings, m.findings(verdict)...)
}

// remove judges the deletion of an object that the new revision lacks, as a tool that prunes would do it.
func (c commit) remove(old *manifest) []Finding {
	findings := old.findings(validation.ValidateDelete(c.after, old.typed))
	if old.kind == v1alpha1.KindCluster && len(findings) == 0 {
		findings = append(findings, old.finding(Notice, string(validation.RuleImpact), "metadata.name",
			"is not in the new revision: pruning deletes the cluster and its data"))
	}
	return findings
}

func (m *manifest) findings(verdict validation.Findings) []Finding {
	var findings []Finding
	for _, f := range verdict {
		findings = append(findings, m.finding(severityOf(f.Severity), string(f.Rule), f.Field, f.Message))
	}
	return findings
}

// severityOf makes a conflict an error: the webhook admits it because the other object may be about to change,
// but here the whole commit is in view.
func severityOf(severity validation.Severity) Severity {
	switch severity {
	case validation.Fault, validation.Conflict:
		return Error
	case validation.Notice:
		return Notice
	default:
		return Warning
	}
}

func redefinition(earlier, m *manifest) []Finding {
	if m.name == "" || reflect.DeepEqual(earlier.content.Object["spec"], m.content.Object["spec"]) {
		return nil
	}
	first := earlier.finding(Warning, ruleRedefined, "metadata.name", "")
	return []Finding{m.finding(Warning, ruleRedefined, "metadata.name",
		fmt.Sprintf("is also defined at %s, with another spec; applied together, this one wins", first.location()))}
}

// previousProblems does not hold broken text against the commit that mends it. A path that cannot be opened is
// still a mistake.
func previousProblems(previous *revision) []Finding {
	problems := slices.Clone(previous.problems)
	for i, problem := range problems {
		if problem.Rule != ruleFile {
			problems[i].Severity = Notice
			problems[i].Message = "left out of the previous revision: " + problem.Message
		}
	}
	return problems
}
