"""The methods of `ds.clusters` by task, for the API reference and for `ds.clusters` in a cell."""

from typing import Literal, NamedTuple


class Method(NamedTuple):
    name: str
    gives: str
    needs: Literal["fixes", "positions", "ids", "clusters", "stops"] = "clusters"


EVERYDAY = {
    "Check the data": [
        Method("quality", "what was dropped, what is suspect, and what is a guess", "fixes"),
        Method("suggest_eps", "a distance to start from", "positions"),
        Method("summary", "the run in a few lines, and a methods paragraph"),
    ],
    "Find the clusters: a new Dataset": [
        Method("detect", "the clusters at each tick, with ids that last", "positions"),
        Method("smooth", "the same without changes that are soon undone"),
        Method("track", "new ids, after a selection", "ids"),
        Method("motion", "who is stopped and who moves", "positions"),
    ],
    "What happened: a row is a change": [
        Method("fission_fusion", "each time that a party divided or parties met, and who moved"),
        Method("relate", "each event, as one of the 14 relations"),
        Method("explain", "not a table, but the evidence for the events at one tick"),
    ],
    "How long it lasted: a row is a spell of time": [
        Method("lifetimes", "one cluster, from its birth to its end"),
        Method("stays", "one trajectory in one cluster"),
        Method("contacts", "one pair within a distance", "positions"),
        Method("convoys", "one set that stays together, in whichever clusters"),
        Method("jams", "one road jam: traffic far slower than is usual there", "positions"),
        Method("congestion", "one queue or crowd that is large and slow"),
    ],
    "What was where: a row is a tick": [
        Method("snapshots", "each cluster's size, place and speed"),
        Method("memberships", "each member's place and attributes"),
        Method("occupancy", "how many are at each place, come, go and approach", "positions"),
        Method("at_risk", "each cluster or member whose next step was seen, and what it did"),
    ],
    "Who is with whom: a row is a pair": [
        Method("association", "the share of their time that two spent together"),
        Method("network", "the same as a graph"),
    ],
    "How often, and is it real": [
        Method("rates", "how often clusters divide, fuse or end, by any column"),
        Method("survival", "the share of clusters that last beyond each age"),
        Method("stories", "the commonest lives of clusters, each in a few words"),
        Method("forecast", "each cluster's probability of an outcome"),
        Method("null_test", "whether a finding beats chance"),
        Method("sweep", "whether a finding survives other settings", "positions"),
    ],
    "Show and save": [
        Method("plot", "the pictures, such as plot.map() and plot.storyline()", "fixes"),
        Method("explore", "an app with sliders and findings", "positions"),
        Method("report", "one page with the main findings"),
        Method("save", "the Dataset as a file", "fixes"),
    ],
}
SPECIALIST = {
    "Places": [
        Method("hotspots", "each place where stopped clusters recur", "stops"),
        Method("visits", "each time that a cluster stopped somewhere", "stops"),
        Method("near", "each trajectory beside a cluster, at each tick"),
        Method("approaching", "each cluster that closes in on a place, at each tick"),
    ],
    "One cluster, or a few members": [
        Method("lifecycle", "the rows of relate for one cluster"),
        Method("follow", "how many of some trajectories are together, at each tick"),
        Method("similar", "the clusters whose sizes changed most like one's"),
        Method("allen", "how two lifetimes lie in time"),
    ],
    "Which cluster came from which": [
        Method("flows", "the members that went from one cluster to another, at each step"),
        Method("links", "the large flows between different clusters"),
        Method("lineage", "those links as a graph"),
        Method("ancestors", "the clusters that led to one"),
        Method("descendants", "the clusters that one led to"),
        Method("fates", "how many clusters began and ended in each way"),
    ],
    "For other tools": [
        Method("neighbour_distances", "the distances behind suggest_eps", "positions"),
        Method("outlines", "the snapshots as shapes, for GIS"),
        Method("paths", "the lifetimes as lines, for GIS"),
        Method("to_graphml", "the lineage, for Gephi or igraph"),
        Method("to_neo4j", "the lineage, for Neo4j"),
        Method("animate", "the map as a film", "positions"),
    ],
}
