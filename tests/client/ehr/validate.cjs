// Reads a JSON array of resources from standard input. Prints, for each, the complaints of two FHIR validators.
const { indexStructureDefinitionBundle, validateResource } = require("@medplum/core");
const { readJson } = require("@medplum/definitions");
const { Fhir } = require("fhir");

for (const part of ["types", "resources"]) indexStructureDefinitionBundle(readJson(`fhir/r4/profiles-${part}.json`));

function medplum(resource) {
  try {
    return validateResource(resource).filter((issue) => issue.severity === "error");
  } catch (error) {
    return [error.message];
  }
}

const fhir = new Fhir();
const complaints = JSON.parse(require("fs").readFileSync(0, "utf8")).map((resource) => ({
  medplum: medplum(resource),
  fhir: fhir.validate(resource, { errorOnUnexpected: true }).messages.filter((message) => message.severity !== "info"),
}));
console.log(JSON.stringify(complaints));
