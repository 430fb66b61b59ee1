package server

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"
)

// proxies holds the addresses that may say who a request is from.
type proxies []netip.Prefix

func parseProxies(texts []string) (proxies, error) {
	var all proxies
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			all = append(all, netip.PrefixFrom(address, address.BitLen()))
			continue
		}
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("the proxy %q is not an address, or a range such as 10.0.0.0/8", text)
		}
		all = append(all, prefix)
	}
	return all, nil
}

func (all proxies) contain(address netip.Addr) bool {
	return slices.ContainsFunc(all, func(proxy netip.Prefix) bool { return proxy.Contains(address) })
}

// client returns the nearest address that is not a proxy's. Those further off are the client's own claims.
func (all proxies) client(c *fiber.Ctx) netip.Addr {
	address, _ := netip.AddrFromSlice(c.Context().RemoteIP())
	address = address.Unmap()
	var hops []string
	for _, line := range c.Request().Header.PeekAll(fiber.HeaderXForwardedFor) {
		hops = append(hops, strings.Split(string(line), ",")...)
	}
	for _, hop := range slices.Backward(hops) {
		earlier, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !all.contain(address) {
			break
		}
		address = earlier.Unmap()
	}
	return address
}
