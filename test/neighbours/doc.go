// Package neighbours has one workspace do the worst that Lumen's limits allow,
// while another, in the same commit lane, makes small calls and must not notice.
package neighbours
