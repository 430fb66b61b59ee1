package server

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"sluice/web"
)

const pagePolicy = contentPolicy + "; script-src 'self'; connect-src 'self'; font-src 'self'; img-src 'self' data:; style-src 'self' "

// webApp serves the built web app.
type webApp struct {
	// gzipped holds the compressed bytes of each file that has been asked for, by name.
	gzipped sync.Map
}

// serve answers what no operation did: a file of the web app, or its page, which has a view for every other address.
func (w *webApp) serve(c *fiber.Ctx) error {
	if c.Path() == MCPPath {
		// This tells a client that the server has no stream to listen to, and no session to end.
		c.Set(fiber.HeaderAllow, fiber.MethodPost)
		return fiber.NewError(fiber.StatusMethodNotAllowed, "this address takes POST")
	}
	name := strings.TrimPrefix(c.Path(), "/")
	if !isReadOnly(c) || strings.HasPrefix(name+"/", "api/") {
		return fiber.NewError(fiber.StatusNotFound, "there is no such operation; /api/v1/openapi.json lists them")
	}
	c.Set(fiber.HeaderCacheControl, "no-cache")
	isAsset := strings.HasPrefix(name, "assets/")
	content, err := fs.ReadFile(web.Files, "dist/"+name)
	if err != nil && isAsset {
		return fiber.NewError(fiber.StatusNotFound, "there is no such file")
	}
	if err != nil || name == "index.html" {
		return sendPage(c)
	}
	if isAsset {
		// The names of assets change with their content.
		c.Set(fiber.HeaderCacheControl, "public, max-age=31536000, immutable")
	}
	return w.sendFile(c, name, content)
}

func (w *webApp) sendFile(c *fiber.Ctx, name string, content []byte) error {
	// A web worker runs under the policy that its own script came with.
	c.Set(fiber.HeaderContentSecurityPolicy, pagePolicy)
	c.Type(path.Ext(name))
	c.Vary(fiber.HeaderAcceptEncoding)
	if !c.Request().Header.HasAcceptEncoding("gzip") {
		return c.Send(content)
	}
	gzipped, isKnown := w.gzipped.Load(name)
	if !isKnown {
		gzipped = fasthttp.AppendGzipBytes(nil, content)
		w.gzipped.Store(name, gzipped)
	}
	c.Set(fiber.HeaderContentEncoding, "gzip")
	return c.Send(gzipped.([]byte))
}

// sendPage gives the page a nonce, with which the component library adds its styles.
func sendPage(c *fiber.Ctx) error {
	page, err := web.Files.ReadFile("dist/index.html")
	if err != nil {
		return fmt.Errorf("reading the web app's page: %w", err)
	}
	nonce := rand.Text()
	c.Set(fiber.HeaderContentSecurityPolicy, pagePolicy+"'nonce-"+nonce+"'")
	c.Set(fiber.HeaderCacheControl, "no-store")
	return c.Type("html", "utf-8").Send(bytes.ReplaceAll(page, []byte("__CSP_NONCE__"), []byte(nonce)))
}
