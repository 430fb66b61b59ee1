package server

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"sluice/web"
)

const pagePolicy = contentPolicy + "; script-src 'self'; connect-src 'self'; font-src 'self'; img-src 'self' data:; style-src 'self' "

// serveApp answers what no operation did: a file of the web app, or its page, which has a view for every other address.
func serveApp() fiber.Handler {
	var compressed sync.Map
	return func(c *fiber.Ctx) error {
		name := strings.TrimPrefix(c.Path(), "/")
		if c.Path() == MCPPath {
			// This tells a client that the server has no stream to listen to, and no session to end.
			c.Set(fiber.HeaderAllow, fiber.MethodPost)
			return fiber.NewError(fiber.StatusMethodNotAllowed, "this address takes POST")
		}
		if c.Method() != fiber.MethodGet && c.Method() != fiber.MethodHead || strings.HasPrefix(name+"/", "api/") {
			return fiber.NewError(fiber.StatusNotFound, "there is no such operation; /api/v1/openapi.json lists them")
		}
		file, err := fs.ReadFile(web.Files, "dist/"+name)
		// The names of assets change with their content.
		isAsset := strings.HasPrefix(name, "assets/")
		switch c.Set(fiber.HeaderCacheControl, "no-cache"); {
		case err != nil && isAsset:
			return fiber.NewError(fiber.StatusNotFound, "there is no such file")
		case err != nil || name == "index.html":
			return sendPage(c)
		case isAsset:
			c.Set(fiber.HeaderCacheControl, "public, max-age=31536000, immutable")
		}
		// A worker runs under the policy that its own script came with.
		c.Set(fiber.HeaderContentSecurityPolicy, pagePolicy)
		if c.Type(path.Ext(name)).Vary(fiber.HeaderAcceptEncoding); !c.Request().Header.HasAcceptEncoding("gzip") {
			return c.Send(file)
		}
		packed, known := compressed.Load(name)
		if !known {
			packed = fasthttp.AppendGzipBytes(nil, file)
			compressed.Store(name, packed)
		}
		c.Set(fiber.HeaderContentEncoding, "gzip")
		return c.Send(packed.([]byte))
	}
}

// sendPage gives the page a nonce, with which the component library adds its styles.
func sendPage(c *fiber.Ctx) error {
	page, err := web.Files.ReadFile("dist/index.html")
	if err != nil {
		return err
	}
	nonce := rand.Text()
	c.Set(fiber.HeaderContentSecurityPolicy, pagePolicy+"'nonce-"+nonce+"'")
	c.Set(fiber.HeaderCacheControl, "no-store")
	return c.Type("html", "utf-8").Send(bytes.ReplaceAll(page, []byte("__CSP_NONCE__"), []byte(nonce)))
}
