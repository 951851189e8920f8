package binding

import (
	"encoding/json"
	"math/big"
	"strings"
)

// What each part of a URL may hold unescaped, besides letters, digits and -._~
const (
	// PathLiteral is for the text of a path around its variables.
	PathLiteral = "%/:@!$&'()*+,;="
	// QueryLiteral is for the fixed pairs of a path's key.
	QueryLiteral = "%/?:@!$'()*+,="
	// reserved is for allowReserved. It leaves out what would end a pair or the query.
	reserved = "%/?:@!$'()*,"
)

// Escape percent-encodes every byte that is neither unreserved nor in keep. A
// "%" in keep stands only for the start of a valid escape.
func Escape(s, keep string) string {
	const hex = "0123456789ABCDEF"
	var out strings.Builder
	out.Grow(len(s))
	for i := range len(s) {
		c := s[i]
		kept := strings.IndexByte(keep, c) >= 0
		if c == '%' {
			kept = kept && i+2 < len(s) && strings.Trim(s[i+1:i+3], hex+"abcdef") == ""
		}
		if kept || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0 {
			out.WriteByte(c)
		} else {
			out.Write([]byte{'%', hex[c>>4], hex[c&15]})
		}
	}
	return out.String()
}

// Decimal writes a number that has passed schema.CheckNumber with every digit,
// no exponent and no trailing zeros, so that 1e3 and 1000.0 are both 1000.
func Decimal(number json.Number) string {
	if !strings.ContainsAny(string(number), ".eE") && number != "-0" {
		return string(number)
	}
	r, _ := new(big.Rat).SetString(string(number))
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}
