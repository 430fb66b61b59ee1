package machines

import (
	"context"
	"slices"
	"strings"

	"sluice/engine/cluster"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// Capabilities lists what this machine has, beside its labels, that a run can require.
func (svc *Service) Capabilities(ctx context.Context) ([]string, error) {
	// Each heartbeat comes here, and so learns of a move that was made with another state directory.
	if err := svc.Projects.LoadMoves(ctx); err != nil {
		return nil, err
	}
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	isLocked, err := svc.Secrets.LockedProjects(ctx)
	if err != nil {
		return nil, err
	}
	all := []string{cluster.KeyCapability(svc.Home)}
	for _, project := range registry.Paths() {
		all = append(all, cluster.RepositoryCapability(project, svc.Home.Folder(project)))
		if !isLocked[project] {
			all = append(all, cluster.UnsealCapability(project))
		}
		given, err := svc.Secrets.FromEnvironment(ctx, project)
		if err != nil {
			return nil, err
		}
		for name := range given {
			all = append(all, cluster.SecretCapabilityPrefix+name)
		}
	}
	if svc.Bucket != nil {
		all = append(all, cluster.BucketCapability)
	}
	return store.RequirementsOf(all...).Names(), nil
}

// Requirements returns what a machine needs to drive a new run of a project, whose first steps ask for some labels.
// hasKey is false if this machine can open none of the project's stored secrets.
func (svc *Service) Requirements(ctx context.Context, project string, labels []string) (_ store.Requirements, hasKey bool, _ error) {
	all, err := svc.Secrets.ListAll(ctx, project)
	if err != nil {
		return "", false, err
	}
	names := append([]string{cluster.RepositoryCapability(project, svc.Home.Folder(project))}, labels...)
	for _, secret := range all {
		if secret.Source == secrets.SourceEnvironment {
			names = append(names, cluster.SecretCapabilityPrefix+secret.Name)
		} else if secret.Problem == "" {
			names = append(names, cluster.KeyCapability(svc.Home))
		}
	}
	hasKey = !secrets.OpensNone(all)
	if !hasKey {
		names = append(names, cluster.UnsealCapability(project))
	}
	if svc.Bucket != nil {
		names = append(names, cluster.BucketCapability)
	}
	return store.RequirementsOf(names...), hasKey, nil
}

// HasLabels reports whether this machine has the labels among some requirements.
func (svc *Service) HasLabels(requirements store.Requirements) bool {
	isLabel := func(name string) bool { return !cluster.IsCapability(name) }
	return !slices.ContainsFunc(cluster.Lacking(requirements, svc.Member.Labels), isLabel)
}

// DescribeRequirements says in words what a machine would need, as in "the label gpu and the project's folder".
func DescribeRequirements(names []string) string {
	var labels, words []string
	for _, name := range names {
		kind, rest, _ := strings.Cut(name, ":")
		switch kind + ":" {
		case cluster.KeyCapabilityPrefix, cluster.UnsealCapabilityPrefix:
			words = append(words, "the key to the project's secrets")
		case cluster.SecretCapabilityPrefix:
			words = append(words, secrets.VariablePrefix+rest)
		case cluster.RepositoryCapabilityPrefix:
			words = append(words, "the project's folder")
		case "storage:":
			words = append(words, "SLUICE_STORAGE_URL")
		default:
			labels = append(labels, name)
		}
	}
	if len(labels) == 1 {
		words = slices.Insert(words, 0, "the label "+labels[0])
	} else if len(labels) > 1 {
		words = slices.Insert(words, 0, "the labels "+strings.Join(labels, ", "))
	}
	return strings.Join(words, " and ")
}
