// Starts Swagger UI on the service's own OpenAPI document.

const spec = await (await fetch("openapi.json")).json();
spec.servers = [{ url: new URL(".", location).href.slice(0, -1) }];

// Execute sends what is filled in, so a placeholder or a made-up value must not be.
for (const { parameters } of Object.values(spec.paths).flatMap(Object.values)) {
  for (const parameter of parameters) {
    if (parameter["x-placeholder"]) delete parameter.example;
    if (parameter.schema.type === "array") parameter.example ??= [];
  }
}

SwaggerUIBundle({
  spec,
  dom_id: "#reference",
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  // The default validator is on another host.
  validatorUrl: null,
});
