"""The markups and models that a segmentation owns, each belonging to one of its nodules."""

from LungWorkupLib.scene.scene_scan import Node

ROLES = CALIPER, TRACE, SURFACE = "LungWorkup.Caliper", "LungWorkup.Trace", "LungWorkup.Surface"
FISSURE_POINTS_ROLE, SKELETON_MODEL = "LungWorkup.FissurePoints", "LungWorkup.SkeletonModel"
OWNED_ROLES = *ROLES, FISSURE_POINTS_ROLE, SKELETON_MODEL
# The roles in which a segmentation refers to its volume.
NODULES_OF, CANDIDATES_OF, LESIONS_OF = "LungWorkup.Volume", "LungWorkup.SearchedVolume", "LungWorkup.BoneVolume"
LUNG_ROLES = NODULES_OF, CANDIDATES_OF
VOLUME_ROLES = *LUNG_ROLES, LESIONS_OF
CANDIDATES_FORMAT = "LungWorkup.CandidatesFormat"
SEGMENT_ATTRIBUTE, NAME_ATTRIBUTE = "LungWorkup.Segment", "LungWorkup.Measurement"


def drawings(segmentation: Node, role: str, segment_id: str | None = None) -> list[Node]:
    count = segmentation.GetNumberOfNodeReferences(role)
    nodes = filter(None, (segmentation.GetNthNodeReference(role, n) for n in range(count)))
    return [node for node in nodes if segment_id in (None, node.GetAttribute(SEGMENT_ATTRIBUTE))]


def named_drawings(segmentation: Node, role: str, segment_id: str) -> dict[str, Node]:
    return {node.GetAttribute(NAME_ATTRIBUTE): node for node in drawings(segmentation, role, segment_id)}


def sync_drawings(
    segmentation: Node, role: str, segment_id: str, wanted: dict[str, tuple[str, str]]
) -> dict[str, Node]:
    """Add and remove a segment's drawings to match `wanted`, which gives a node class and a label by name."""
    nodes = named_drawings(segmentation, role, segment_id)
    for name in [name for name, node in nodes.items() if name not in wanted or not node.IsA(wanted[name][0])]:
        segmentation.GetScene().RemoveNode(nodes.pop(name))
    # Otherwise every view redraws the segmentation for each new reference.
    modifying = segmentation.StartModify()
    for name, (node_class, label) in wanted.items():
        if name not in nodes:
            nodes[name] = node = add_owned_node(segmentation, role, node_class)
            node.SetAttribute(SEGMENT_ATTRIBUTE, segment_id)
            node.SetAttribute(NAME_ATTRIBUTE, name)
        nodes[name].SetName(f"{segmentation.GetSegmentation().GetSegment(segment_id).GetName()} {label.lower()}")
    segmentation.EndModify(modifying)
    return nodes


def add_owned_node(segmentation: Node, role: str, node_class: str) -> Node:
    scene = segmentation.GetScene()
    selection = scene.GetFirstNodeByClass("vtkMRMLSelectionNode")
    placing = (selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID()) if selection else None
    node = scene.AddNewNodeByClass(node_class)
    if placing:
        # Slicer sends the next click to the newest markup, and the user is still placing another.
        selection.SetActivePlaceNodeClassName(placing[0])
        selection.SetActivePlaceNodeID(placing[1])
    node.SetAndObserveTransformNodeID(segmentation.GetTransformNodeID())
    node.CreateDefaultDisplayNodes()
    segmentation.AddNodeReferenceID(role, node.GetID())
    return node


def remove_orphans(segmentation: Node, segment_ids: list[str]) -> None:
    for role in ROLES:
        for node in drawings(segmentation, role):
            if node.GetAttribute(SEGMENT_ATTRIBUTE) not in segment_ids:
                segmentation.GetScene().RemoveNode(node)


def show_only(segmentation: Node, roles: tuple[str, ...]) -> None:
    """Show only the drawings in these roles, since all of them together would hide the nodule."""
    for role in ROLES:
        for node in drawings(segmentation, role):
            node.SetDisplayVisibility(role in roles)
