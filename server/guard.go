package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/expr/suggest"
	"sluice/server/api"
)

// call is what the guard has established about a request. Handlers take the run and the project from here, never from the path.
type call struct {
	*fiber.Ctx
	op *operation
	// credential is zero for a caller who is not signed in, and secret is what they showed.
	credential access.Credential
	secret     string
	registry   projects.Registry
	project    store.Project
	run        store.Head
	// request is the id of the request that the path names, or else of its run.
	request string
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (c *call) caller() access.Caller { return c.credential.Caller }

// requireGuard fails closed for a route that the guard has not passed.
func requireGuard(next api.StrictHandlerFunc, operationID string) api.StrictHandlerFunc {
	return func(c *fiber.Ctx, request any) (any, error) {
		if passed, ok := c.UserContext().Value(callKey{}).(*call); !ok || !strings.EqualFold(passed.op.ID, operationID) {
			return nil, fmt.Errorf("%s was reached without its guard", operationID)
		}
		return next(c, request)
	}
}

// guard comes before an operation reads anything of its request.
func (s *Server) guard(op *operation) fiber.Handler {
	return func(ctx *fiber.Ctx) error {
		c := &call{Ctx: ctx, op: op}
		ctx.Locals(callKey{}, c)
		ctx.Set(fiber.HeaderCacheControl, "no-store")
		err := s.authenticate(c)
		if !op.isPublic() && err == nil {
			err = s.authorize(c)
		} else if op.isPublic() {
			err = nil
		}
		if err == nil {
			err = c.checkQuery()
		}
		if err != nil {
			return err
		}
		// A body is JSON whatever it is labelled as, and one that is missing is an empty object.
		if op.Body.Content[fiber.MIMEApplicationJSON] != nil {
			if ctx.Request().Header.SetContentType(fiber.MIMEApplicationJSON); len(ctx.Request().Body()) == 0 {
				ctx.Request().SetBodyString("{}")
			}
		}
		ctx.SetUserContext(context.WithValue(context.WithoutCancel(s.closing), callKey{}, c))
		return ctx.Next()
	}
}

func (s *Server) authenticate(c *call) error {
	kind, secret := access.Session, c.Cookies(s.cookieName(sessionCookie))
	if header := c.Get(fiber.HeaderAuthorization); header != "" {
		// Any other scheme is a proxy's own.
		if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
			kind, secret = access.Token, strings.TrimSpace(token)
		}
	}
	if secret == "" {
		return fiber.NewError(fiber.StatusUnauthorized, "sign in, or send a token from sluice tokens create")
	}
	authenticate := s.Engine.Auth.Authenticate
	if c.op.ForAgents {
		authenticate = s.Engine.Auth.AuthenticateAgent
	}
	credential, err := authenticate(s.closing, kind, secret)
	switch {
	case err == nil:
		c.credential, c.secret = credential, secret
	case errors.Is(err, auth.ErrBadCredential) && kind == access.Session:
		return fiber.NewError(fiber.StatusUnauthorized, "the session has ended; sign in again")
	case errors.Is(err, auth.ErrBadCredential) && !s.badTokens.spend(s.proxies.client(c.Ctx)):
		return errTooManyAttempts
	}
	return err
}

func (s *Server) authorize(c *call) (err error) {
	by, role := c.caller(), c.op.Role
	switch {
	case c.op.Everywhere && !by.Grants.Allow(role, access.Everywhere):
		return auth.Require(by, role, access.Everywhere)
	case !by.Grants.AllowSomewhere(role):
		return errs.Forbidden(fmt.Sprintf("it takes the role %s; %s is %s", role, by.Person, by.Grants))
	}
	if c.registry, err = s.Engine.Projects.Registry(s.closing); err != nil {
		return err
	}
	var project string
	switch name, id := c.pathValue("project"), c.pathValue("run")+c.pathValue("request"); {
	case name != "":
		c.project, err = c.registry.SeenBy(c.caller()).Find(name)
		project = c.project.Name
	case id != "":
		project, err = s.locate(c, id)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return auth.Require(by, role, project)
}

// locate finds the run that an id leads to, and returns the name of its project.
func (s *Server) locate(c *call, id string) (project string, err error) {
	projects, err := c.scope("")
	if err == nil {
		c.run, c.request, err = s.Engine.Runs.Locate(s.closing, id, projects)
	}
	if err == nil && c.request != "" && c.pathValue("request") == "" {
		err = errs.NotFound(fmt.Sprintf("%s is a request, not a run", c.request))
	}
	c.request = cmp.Or(c.request, c.run.ID)
	return c.registry.NameOf(c.run.Project), err
}

func (c *call) pathValue(name string) string {
	if value, err := url.PathUnescape(c.Params(name)); err == nil {
		return value
	}
	return c.Params(name)
}

// checkQuery refuses a parameter that would be ignored, and a number outside its range.
func (c *call) checkQuery() error {
	for key, value := range c.Request().URI().QueryArgs().All() {
		p, known := c.op.query[string(key)]
		number, err := strconv.ParseInt(string(value), 10, 64)
		switch least, most := p.Schema.Minimum, p.Schema.Maximum; {
		case !known && !c.op.AnyQuery:
			return badRequest("there is no parameter %.80q here%s", key, suggest.Clause(string(key), slices.Sorted(maps.Keys(c.op.query))))
		case err == nil && least != nil && number < *least:
			return badRequest("%s cannot be less than %d", key, *least)
		case err == nil && most != nil && number > *most:
			return badRequest("%s cannot be more than %d", key, *most)
		}
	}
	return nil
}

// scope returns the paths of the projects that a list covers.
func (c *call) scope(project string) ([]string, error) { return c.registry.Scope(c.caller(), project) }
