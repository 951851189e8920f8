package drift

import (
	"bytes"
	"crypto/sha256"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/schema"
)

type sum = [sha256.Size]byte

// role is what a JSON value is to the schema that holds it.
type role int

const (
	aSchema       role = iota // a schema, or a list of them
	schemasByName             // an object of schemas
	aSet                      // a list whose order means nothing
	data                      // anything else, such as a default
)

func (r role) ofMember(key string) role {
	switch {
	case r == schemasByName:
		return aSchema
	case r != aSchema:
		return data
	case key == "required" || key == "enum" || key == "type":
		return aSet
	case schema.KeywordHolds(key) == schema.Schemas:
		return aSchema
	case schema.KeywordHolds(key) == schema.SchemasByName:
		return schemasByName
	}
	return data
}

func (r role) ofItem() role {
	if r == aSchema {
		return aSchema
	}
	return data
}

// spelling hashes JSON text so that white space, escapes, the order of keys and
// of sets, and the spelling of numbers make no difference. Invalid text is zero.
func spelling(text []byte, r role) sum {
	s, err := next(jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true)), r)
	if err != nil {
		return sum{}
	}
	return s
}

func next(dec *jsontext.Decoder, r role) (sum, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return sum{}, err
	}
	kind := token.Kind()
	if kind == '0' {
		return sha256.Sum256([]byte("0" + normalNumber(token.String()))), nil
	}
	if kind != '{' && kind != '[' {
		return sha256.Sum256([]byte(string(rune(kind)) + token.String())), nil
	}
	hash := sha256.New()
	hash.Write([]byte{byte(kind)})
	var unordered []sum
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		var part sum
		if kind == '{' {
			part, err = member(dec, r)
		} else {
			part, err = next(dec, r.ofItem())
		}
		if err != nil {
			return sum{}, err
		}
		if kind == '{' || r == aSet {
			unordered = append(unordered, part)
		} else {
			hash.Write(part[:])
		}
	}
	slices.SortFunc(unordered, func(a, b sum) int { return bytes.Compare(a[:], b[:]) })
	for i := range unordered {
		hash.Write(unordered[i][:])
	}
	_, err = dec.ReadToken()
	return sum(hash.Sum(nil)), err
}

func member(dec *jsontext.Decoder, parent role) (sum, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return sum{}, err
	}
	key := token.String()
	value, err := next(dec, parent.ofMember(key))
	return sha256.Sum256(append(value[:], key...)), err
}

// normalNumber writes a JSON number as its significant digits and a power of
// ten, without computing it: 1e999999999 costs no more than 1.
func normalNumber(number string) string {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	sign := ""
	if mantissa[0] == '-' {
		sign, mantissa = "-", mantissa[1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	if len(exponent) > 100 {
		return number
	}
	power := new(big.Int)
	if exponent != "" {
		power.SetString(exponent, 10)
	}
	power.Add(power, big.NewInt(int64(len(digits)-len(significant)-len(fraction))))
	return sign + significant + "e" + power.String()
}
