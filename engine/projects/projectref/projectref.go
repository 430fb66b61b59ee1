// Package projectref says where a registered project is. It lies below both the store and the registry of projects.
package projectref

// Project is a repository that servers serve.
type Project struct {
	Name string `json:"name"`
	// Path is a folder, or the URL of a remote.
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// HostAccess lets the steps of the tracked branch run outside the sandbox, with all that the server's user has.
	HostAccess bool `json:"host_access"`
}
