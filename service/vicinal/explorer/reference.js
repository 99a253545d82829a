// Starts Swagger UI on the service's own OpenAPI document.

SwaggerUIBundle({
  // In full, since Swagger UI resolves the document's relative server against it.
  url: new URL("openapi.json", location).href,
  dom_id: "#reference",
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  // The default validator is on another host.
  validatorUrl: null,
});
