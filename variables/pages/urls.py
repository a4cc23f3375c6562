from django.urls import path

from variables.pages import exports, imports

urlpatterns = [
    path("import/", imports.Upload.as_view(), name="import"),
    path("import/<int:id>/", imports.PlanPage.as_view(), name="import-plan"),
    path("export/", exports.Export.as_view(), name="export"),
]
