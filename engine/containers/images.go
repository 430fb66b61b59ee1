package containers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Image is a container image that this machine's engine has.
type Image struct {
	// Name is as the workflow has it, without a digest.
	Name string
	// Digest is the registry's. An image that Docker has built here has none, and gets its ID.
	Digest string
	// ID is what the engine calls the image. Unlike a tag, it cannot be moved.
	ID string
	// Env, Command and Dir are the image's own settings. Command includes its entrypoint.
	Env, Command []string
	Dir          string
}

// String writes the image as NAME@DIGEST.
func (i *Image) String() string { return i.Name + "@" + i.Digest }

// fullName adds the registry to a name that has none, as Docker does.
// An engine cannot take a full name for a local image, or for a file such as oci-archive:app.
func fullName(name string) string {
	first, rest, hasPath := strings.Cut(name, "/")
	switch {
	case !hasPath:
		return "docker.io/library/" + name
	case first == "docker.io" && !strings.Contains(rest, "/"):
		return "docker.io/library/" + rest
	case first == "localhost" || strings.ContainsAny(first, ".:"):
		return name
	default:
		return "docker.io/" + name
	}
}

// repositoryOf returns a full name without its tag and digest.
func repositoryOf(name string) string {
	name, _, _ = strings.Cut(name, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		name = name[:colon]
	}
	return fullName(name)
}

// Local returns an image that the engine has already, whoever built or pulled it.
func (e Engine) Local(ctx context.Context, name string) (*Image, error) {
	return e.inspect(ctx, name, name)
}

// Pull pulls an image with the user's own sign-ins.
func (e Engine) Pull(ctx context.Context, name string) (*Image, error) {
	source := fullName(name)
	// Podman would take a name such as dir:1/app for a folder.
	if e.Name() == podman {
		source = "docker://" + source
	}
	if err := e.run(ctx, io.Discard, "pull", "--quiet", "--", source); err != nil {
		return nil, err
	}
	return e.inspect(ctx, name, fullName(name))
}

// PullWith pulls an image with the given sign-ins and no others. It asks the registry even if the engine has the image.
// credentials is the text of a Docker config.json, or "". dir is an empty private folder, which the caller removes.
func (e Engine) PullWith(ctx context.Context, name, credentials, dir string) (*Image, error) {
	// Podman gives this name to what is built on the machine.
	if strings.HasPrefix(name, "localhost/") {
		return nil, errors.New("a name that starts with localhost/ is that of a local image")
	}
	settings, err := onlyAuths(credentials)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "config.json")
	if err := os.WriteFile(file, settings, 0o600); err != nil {
		return nil, err
	}
	puller := e.with("DOCKER_CONFIG="+dir, "REGISTRY_AUTH_FILE="+file, "DOCKER_AUTH_CONFIG=")
	if e.Name() == docker {
		// The user's settings also say where the daemon is.
		host, err := e.ask(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
		if err != nil {
			return nil, err
		}
		puller = puller.with("DOCKER_HOST="+strings.TrimSpace(string(host)), "DOCKER_CONTEXT=")
	}
	return puller.Pull(ctx, name)
}

// ErrCredentials says that a project's sign-ins cannot be read. It does not quote them.
var ErrCredentials = errors.New(`the sign-ins are not JSON of the form {"auths": {"HOST": {"auth": "BASE64"}}}`)

// onlyAuths keeps the sign-ins of a config.json. Its other settings can name programs for the engine to run.
func onlyAuths(credentials string) ([]byte, error) {
	type auth struct {
		Auth          string `json:"auth,omitempty"`
		IdentityToken string `json:"identitytoken,omitempty"`
	}
	var settings struct {
		Auths map[string]auth `json:"auths"`
	}
	if credentials != "" {
		if err := json.Unmarshal([]byte(credentials), &settings); err != nil || len(settings.Auths) == 0 {
			return nil, ErrCredentials
		}
	} else {
		// With no entry at all, Docker turns to the machine's keychain.
		settings.Auths = map[string]auth{"none.invalid": {}}
	}
	return json.Marshal(settings) //nolint:wrapcheck // Text always encodes.
}

// inspected is the part of an engine's description of an image that Podman and Docker have in common.
type inspected struct {
	ID          string
	RepoDigests []string
	// Digest is Podman's. It tells which of RepoDigests the name stands for.
	Digest string
	Config struct {
		Env, Entrypoint, Cmd []string
		WorkingDir           string
	}
}

// inspect describes the image that the engine has under localName.
func (e Engine) inspect(ctx context.Context, name, localName string) (*Image, error) {
	answer, err := e.ask(ctx, "image", "inspect", "--", localName)
	if err != nil {
		return nil, err
	}
	var found []inspected
	if err := json.Unmarshal(answer, &found); err != nil || len(found) != 1 {
		return nil, fmt.Errorf("%s gave no description of the image", e.Name())
	}
	config := found[0].Config
	image := &Image{ID: found[0].ID, Env: config.Env, Command: slices.Concat(config.Entrypoint, config.Cmd), Dir: config.WorkingDir}
	image.Name, image.Digest, _ = strings.Cut(name, "@")
	if image.Digest == "" {
		image.Digest = found[0].digestIn(repositoryOf(name))
	}
	return image, nil
}

// digestIn returns the digest by which a repository knows the image.
func (i inspected) digestIn(repository string) string {
	var digests []string
	for _, known := range i.RepoDigests {
		if name, digest, _ := strings.Cut(known, "@"); fullName(name) == repository {
			digests = append(digests, digest)
		}
	}
	switch {
	case len(digests) > 0 && !slices.Contains(digests, i.Digest):
		return slices.Min(digests)
	case i.Digest != "":
		return i.Digest
	default:
		return i.ID
	}
}
