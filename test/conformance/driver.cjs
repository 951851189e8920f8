// The client that the conformance suite starts. It hands the scenario's URL to
// the test, which drives Lumen, and ends when the test has finished.
const [test, scenario] = process.argv.slice(2);
fetch(test, { method: "POST", body: scenario }).then((response) => process.exit(response.ok ? 0 : 1));
